#include "mapper/noc_mapper/routing.hpp"

#include <map>

#include "program/model/deadlock.hpp"
#include "program/model/loads.hpp"
#include "program/model/margins.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// Prim's algorithm. Of two tiles equally near, the one with fewer children adds less to its own port's load.
void grow_merge_tree(Stage& stage, UnitId root, const Topology& topology, double pace) {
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
  const double cycles =
      link_cycles(static_cast<double>(stage.flows[open.front().sums.inlets.front().flow].bytes_per_frame()),
                  false, topology.noc());
  std::map<UnitId, int64_t> children = {{root, 0}};
  const auto price = [&](UnitId child, UnitId parent) {
    return std::pair(
        distance(topology.spot(stage.units[child].position), topology.spot(stage.units[parent].position)),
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

}  // namespace

void grow_merge_trees(Stage& stage, const Topology& topology, double pace) {
  // From the back, since children come after their root and must not be taken for roots once they have
  // children.
  for (int64_t unit = std::ssize(stage.units) - 1; unit >= 0; --unit)
    grow_merge_tree(stage, UnitId(unit), topology, pace);
}

void check_routes(const Stage& stage, MeshSize mesh) {
  std::vector<std::string> routers;
  for (const Position at : route_cycle({&stage, 1}, mesh)) routers.push_back(position_text(at));
  if (!routers.empty())
    throw CheckError(fmt::format("the routes could deadlock: their links wait for each other round {} -> {}",
                                 join(routers, " -> "), routers.front()));
}

}  // namespace tilecast
