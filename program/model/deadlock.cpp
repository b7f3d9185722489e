#include "program/model/deadlock.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/depth_first_search.hpp>

namespace tilecast {
namespace {

using Dependencies = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

class CycleFinder : public boost::default_dfs_visitor {
 public:
  explicit CycleFinder(std::vector<size_t>& cycle) : cycle_(&cycle) {}

  void discover_vertex(size_t link, const Dependencies& /*graph*/) { path_.push_back(link); }
  void finish_vertex(size_t /*link*/, const Dependencies& /*graph*/) { path_.pop_back(); }
  void back_edge(Dependencies::edge_descriptor edge, const Dependencies& graph) const {
    if (cycle_->empty()) cycle_->assign(std::ranges::find(path_, boost::target(edge, graph)), path_.end());
  }

 private:
  std::vector<size_t>* cycle_;
  std::vector<size_t> path_;
};

/// For each link, a bit for each side by which a packet that has crossed it goes on.
void add_turns(std::vector<uint8_t>& onward, const Route& route, MeshSize mesh) {
  for (const Hop& hop : route) {
    int32_t child = hop.first_child;
    for (const Side side : {kEast, kWest, kSouth, kNorth}) {
      if (hop.leaves_by(side) && mesh.has_link(hop.router, side))
        onward[mesh.port_index(hop.router, side)] |= route[child++].sides;
    }
  }
}

}  // namespace

std::vector<Position> route_cycle(std::span<const Stage> stages, MeshSize mesh) {
  std::vector<uint8_t> onward(static_cast<size_t>(mesh.routers()) * kSides);
  for (const Stage& stage : stages) {
    for (const Flow& flow : stage.flows) add_turns(onward, flow.route, mesh);
  }
  Dependencies graph(onward.size());
  for (int32_t link = 0; link < std::ssize(onward); ++link) {
    const Hop next{mesh.across(mesh.position(link / kSides), static_cast<Side>(link % kSides)), onward[link]};
    for_each_exit({next}, [&](Position router, Side side) {
      boost::add_edge(link, mesh.port_index(router, side), graph);
    });
  }
  std::vector<boost::default_color_type> colours(onward.size());
  std::vector<size_t> links;
  boost::depth_first_search(graph, CycleFinder(links), colours.data());
  std::vector<Position> routers;
  for (const size_t link : links) routers.push_back(mesh.position(static_cast<int32_t>(link / kSides)));
  return routers;
}

}  // namespace tilecast
