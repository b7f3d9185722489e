#include "mapper/noc_mapper/noc_mapper.hpp"

#include "mapper/noc_mapper/contention.hpp"
#include "mapper/noc_mapper/placement.hpp"
#include "mapper/noc_mapper/routing.hpp"
#include "program/model/dataflow.hpp"

namespace tilecast {
namespace {

void choose_edge_ports(Stage& stage, const Floor& floor, bool units_are_placed) {
  IdVector<FlowId, std::vector<Position>> tiles(stage.flows.size());
  for (const Unit& unit : stage.units) {
    for (const Port& port : unit.ports) {
      for (const Inlet& inlet : port.inlets) tiles[inlet.flow].push_back(unit.position);
    }
  }
  const IdVector<FlowId, const HostTensor*> tensors = edge_tensors(stage);
  // By whether a memory has them, and by their direction.
  std::map<std::pair<bool, FlowKind>, std::vector<FlowId>> groups;
  for (const FlowId id : stage.flows.ids()) {
    Flow& flow = stage.flows[id];
    flow.host_port = floor.host_ports.front();
    if (flow.source) tiles[id].push_back(stage.units[*flow.source].position);
    if (!units_are_placed) tiles[id].clear();
    if (tensors[id] != nullptr)
      groups[{tensors[id]->spill && floor.spill_ports != floor.host_ports, flow.kind}].push_back(id);
  }
  for (const auto& [group, flows] : groups)
    share_ports(stage, flows, tiles, group.first ? floor.spill_ports : floor.host_ports);
}

void route_flows(Stage& stage, const Dataflow& dataflow, const Topology& topology) {
  for (const FlowId id : stage.flows.ids()) {
    Flow& flow = stage.flows[id];
    flow.route = topology.route(source_of(flow, stage).router, ends_of(id, dataflow, stage));
  }
}

}  // namespace

StageLoad place_and_route(Stage& stage, const Packing& packing, const Floor& floor, const Arch& arch,
                          const PlaceOptions& options) {
  choose_edge_ports(stage, floor, false);
  place_tiles(stage, packing, floor, arch.mapping.placement, options);
  const bool anneals = arch.mapping.placement == Placement::kAnneal;
  const bool spreads = anneals && arch.mapping.effort != MappingEffort::kBasic;
  if (!anneals || spreads) choose_edge_ports(stage, floor, true);
  grow_merge_trees(stage, floor.topology, packing.pace);
  const Dataflow dataflow(stage);
  route_flows(stage, dataflow, floor.topology);
  const StageLoad load = stage_load(stage, arch, floor.topology);
  const double pace = std::max(load.engines, load.ports);
  if (spreads) {
    spread_tiles(stage, packing, floor, pace, options);
    route_flows(stage, dataflow, floor.topology);
  }
  if (arch.mapping.routing == Routing::kBalanced)
    balance_routes(stage, floor.topology, packing.pace, floor.is_shared,
                   arch.mapping.effort == MappingEffort::kBasic
                       ? std::vector<Position>()
                       : pressed_routers(stage, floor.topology, pace, false));
  check_routes(stage, floor.mesh);
  return stage_load(stage, arch, floor.topology);
}

}  // namespace tilecast
