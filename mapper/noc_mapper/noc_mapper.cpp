#include "mapper/noc_mapper/noc_mapper.hpp"

#include "mapper/noc_mapper/placement.hpp"
#include "mapper/noc_mapper/routing.hpp"
#include "program/model/dataflow.hpp"

namespace tilecast {
namespace {

/// The largest flows choose first. Each takes the nearest port that stays within a fair share of the bytes.
void choose_host_ports(Stage& stage, const std::vector<Attachment>& ports, bool units_are_placed) {
  IdVector<FlowId, std::vector<Position>> tiles(stage.flows.size());
  for (const Unit& unit : stage.units) {
    for (const Port& port : unit.ports) {
      for (const Inlet& inlet : port.inlets) tiles[inlet.flow].push_back(unit.position);
    }
  }
  for (Flow& flow : stage.flows) flow.host_port = ports.front();
  for (const FlowKind kind : {FlowKind::kInput, FlowKind::kOutput}) {
    std::vector<FlowId> flows;
    int64_t total = 0;
    for (const FlowId id : stage.flows.ids()) {
      const Flow& flow = stage.flows[id];
      if (flow.kind != kind) continue;
      flows.push_back(id);
      total += flow.bytes_per_frame();
      if (flow.source) tiles[id].push_back(stage.units[*flow.source].position);
    }
    std::ranges::stable_sort(flows, std::greater<>(),
                             [&](FlowId id) { return stage.flows[id].bytes_per_frame(); });
    std::map<Attachment, int64_t> loads;
    for (const FlowId id : flows) {
      Flow& flow = stage.flows[id];
      flow.host_port = std::ranges::min(ports, {}, [&](Attachment port) {
        int64_t hops = 0;
        for (const Position at : tiles[id]) hops += units_are_placed ? distance(at, port.router) : 0;
        return std::tuple(std::max(loads[port] + flow.bytes_per_frame(), ceil_div(total, std::ssize(ports))),
                          hops, loads[port]);
      });
      loads[flow.host_port] += flow.bytes_per_frame();
    }
  }
}

}  // namespace

StageLoad place_and_route(Stage& stage, const Packing& packing, const Floor& floor, const Arch& arch,
                          Effort effort, const PlacementMemo& memo) {
  choose_host_ports(stage, floor.host_ports, false);
  const std::vector<Position> places = place_tiles(stage, packing, floor, arch.mapping, effort, memo);
  for (const UnitId id : stage.units.ids()) stage.units[id].position = places[packing.tile_of[id]];
  if (arch.mapping.placement != Placement::kAnneal) choose_host_ports(stage, floor.host_ports, true);
  grow_merge_trees(stage, arch.noc, packing.pace);
  const Dataflow dataflow(stage);
  for (const FlowId id : stage.flows.ids()) {
    Flow& flow = stage.flows[id];
    flow.route = xy_route(floor.mesh, source_of(flow, stage).router, ends_of(id, dataflow, stage));
  }
  if (arch.mapping.routing == Routing::kBalanced) balance_routes(stage, floor.mesh, arch.noc, packing.pace);
  check_routes(stage, floor.mesh);
  return stage_load(stage, arch);
}

}  // namespace tilecast
