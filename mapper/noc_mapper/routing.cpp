#include "mapper/noc_mapper/routing.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/depth_first_search.hpp>

#include "ir/error.hpp"
#include "ir/text.hpp"

namespace tilecast {
namespace {

/// Prim's algorithm. Of two tiles equally near, the one with fewer children adds less to its own port's load.
void grow_merge_tree(Stage& stage, UnitId root) {
  struct Child {
    UnitId unit;
    Port sums;
    UnitId parent;
  };
  std::vector<Child> open;
  std::vector<Port>& ports = stage.units[root].ports;
  for (const Port& port : ports) {
    if (port.role == PortRole::kSums)
      open.push_back({stage.flows[port.inlets.front().flow].source.value_or(root), port, root});
  }
  std::erase_if(ports, [](const Port& port) { return port.role == PortRole::kSums; });
  const auto price = [&](UnitId child, UnitId parent) {
    const Unit& to = stage.units[parent];
    return std::pair(distance(stage.units[child].position, to.position), to.ports.size());
  };
  while (!open.empty()) {
    const auto next = std::ranges::min_element(
        open, {}, [&](const Child& child) { return price(child.unit, child.parent); });
    const UnitId joined = next->unit;
    stage.units[next->parent].ports.push_back(std::move(next->sums));
    open.erase(next);
    for (Child& child : open) {
      if (price(child.unit, joined) < price(child.unit, child.parent)) child.parent = joined;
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

void grow_merge_trees(Stage& stage) {
  for (const UnitId id : stage.units.ids()) {
    if (stage.units[id].key.is_root()) grow_merge_tree(stage, id);
  }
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
