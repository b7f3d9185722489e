#include "mapper/noc_mapper/routing.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <map>

#include "program/model/loads.hpp"
#include "program/model/margins.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// Prim's algorithm. Of two tiles equally near, the one with fewer children adds less to its own port's load.
void grow_merge_tree(Stage& stage, UnitId root, const NocConfig& noc, double pace) {
  struct Child {
    UnitId unit;
    Port sums;
    UnitId parent;
  };
  const auto is_merge = [&](const Port& port) {
    return stage.flows[port.inlets.front().flow].kind == FlowKind::kMerge;
  };
  std::vector<Child> open;
  for (const Port& port : stage.units[root].ports) {
    if (is_merge(port))
      open.push_back({stage.flows[port.inlets.front().flow].source.value_or(root), port, root});
  }
  if (open.empty()) return;
  std::erase_if(stage.units[root].ports, is_merge);
  const double cycles = link_cycles(
      static_cast<double>(stage.flows[open.front().sums.inlets.front().flow].bytes_per_frame()), false, noc);
  std::map<UnitId, int64_t> children = {{root, 0}};
  const auto price = [&](UnitId child, UnitId parent) {
    return std::pair(distance(stage.units[child].position, stage.units[parent].position),
                     children.at(parent));
  };
  while (!open.empty()) {
    const auto next = std::ranges::min_element(
        open, {}, [&](const Child& child) { return price(child.unit, child.parent); });
    const UnitId joined = next->unit;
    const UnitId parent = next->parent;
    stage.units[parent].ports.push_back(std::move(next->sums));
    open.erase(next);
    children[joined] = 0;
    const bool is_full = static_cast<double>(++children[parent] + 1) * cycles > kMergePortUse * pace;
    if (is_full) children.erase(parent);
    for (Child& child : open) {
      if (is_full && child.parent == parent) {
        child.parent = std::ranges::min_element(children, {}, [&](const auto& other) {
                         return price(child.unit, other.first);
                       })->first;
      } else if (price(child.unit, joined) < price(child.unit, child.parent)) {
        child.parent = joined;
      }
    }
  }
}

using Dependencies = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

class CycleReporter : public boost::default_dfs_visitor {
 public:
  explicit CycleReporter(MeshSize mesh) : mesh_(mesh) {}

  void discover_vertex(size_t link, const Dependencies& /*graph*/) { path_.push_back(link); }
  void finish_vertex(size_t /*link*/, const Dependencies& /*graph*/) { path_.pop_back(); }
  void back_edge(Dependencies::edge_descriptor edge, const Dependencies& graph) const {
    std::vector<std::string> routers;
    for (auto link = std::ranges::find(path_, boost::target(edge, graph)); link != path_.end(); ++link) {
      routers.push_back(position_text(mesh_.position(static_cast<int32_t>(*link / kSides))));
    }
    throw CheckError(fmt::format("the routes could deadlock: their links wait for each other round {} -> {}",
                                 join(routers, " -> "), routers.front()));
  }

 private:
  MeshSize mesh_;
  std::vector<size_t> path_;
};

}  // namespace

void grow_merge_trees(Stage& stage, const NocConfig& noc, double pace) {
  // From the back, since children come after their root and must not be taken for roots once they have
  // children.
  for (int64_t unit = std::ssize(stage.units) - 1; unit >= 0; --unit)
    grow_merge_tree(stage, UnitId(unit), noc, pace);
}

void check_routes(const Stage& stage, MeshSize mesh) {
  // For each link, a bit for each side by which a packet that has crossed it goes on.
  std::vector<uint8_t> onward(static_cast<size_t>(mesh.routers()) * kSides);
  for (const Flow& flow : stage.flows) {
    for (const Hop& hop : flow.route) {
      int32_t child = hop.first_child;
      for (const Side side : {kEast, kWest, kSouth, kNorth}) {
        if (hop.leaves_by(side) && mesh.has_link(hop.router, side))
          onward[mesh.port_index(hop.router, side)] |= flow.route[child++].sides;
      }
    }
  }
  Dependencies graph(onward.size());
  for (int32_t link = 0; link < std::ssize(onward); ++link) {
    const Hop next{beside(mesh.position(link / kSides), static_cast<Side>(link % kSides)), onward[link]};
    for_each_exit({next}, [&](Position router, Side side) {
      boost::add_edge(link, mesh.port_index(router, side), graph);
    });
  }
  std::vector<boost::default_color_type> colours(onward.size());
  boost::depth_first_search(graph, CycleReporter(mesh), colours.data());
}

}  // namespace tilecast
