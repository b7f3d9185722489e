#include "program/model/loads.hpp"

#include <set>

namespace tilecast {

std::map<Position, UnitWork> tile_loads(const Stage& stage, const Arch& arch) {
  std::map<Position, UnitWork> tiles;
  for (const Unit& unit : stage.units) {
    const UnitWork work = work_per_frame(unit, arch);
    UnitWork& tile = tiles[unit.position];
    tile.crossbar_cycles += work.crossbar_cycles;
    tile.vector_cycles += work.vector_cycles;
  }
  return tiles;
}

std::map<Attachment, HostLoad> host_loads(const Stage& stage, const HostConfig& host) {
  std::set<FlowId> received;
  for (const HostOutput& output : stage.outputs) {
    for (const Inlet& inlet : output.port.inlets) received.insert(inlet.flow);
  }
  std::map<Attachment, HostLoad> ports;
  for (const FlowId id : stage.flows.ids()) {
    const Flow& flow = stage.flows[id];
    const double cycles = static_cast<double>(flow.bytes_per_frame()) / host.bytes_per_cycle;
    if (!flow.source) ports[flow.host_port].sending += cycles;
    if (received.contains(id)) ports[flow.host_port].receiving += cycles;
  }
  return ports;
}

std::vector<LinkLoad> link_loads(const Stage& stage, const NocConfig& noc) {
  std::map<std::tuple<int32_t, Attachment, bool>, LinkLoad> loads;
  for (const Flow& flow : stage.flows) {
    const int32_t mesh = flow.mesh_number(noc);
    const int64_t bytes = flow.bytes_per_frame();
    const double flits = link_cycles(bytes, flow, noc);
    const auto add = [&](Attachment at, bool is_injection) {
      LinkLoad& load = loads[{mesh, at, is_injection}];
      load = {.mesh = mesh,
              .at = at,
              .is_injection = is_injection,
              .bytes = load.bytes + bytes,
              .flits = load.flits + flits};
    };
    add(source_of(flow, stage), true);
    for_each_exit(flow.route, [&](Position router, Side side) { add({router, side}, false); });
  }
  std::vector<LinkLoad> links;
  for (const auto& [name, load] : loads) links.push_back(load);
  return links;
}

StageLoad stage_load(const Stage& stage, const Arch& arch) {
  StageLoad load;
  for (const auto& [at, work] : tile_loads(stage, arch))
    load.engines = std::max(load.engines, static_cast<double>(work.busy_cycles()));
  for (const auto& [at, port] : host_loads(stage, arch.host))
    load.engines = std::max({load.engines, port.sending, port.receiving});
  for (const LinkLoad& link : link_loads(stage, arch.noc)) load.links = std::max(load.links, link.flits);
  return load;
}

}  // namespace tilecast
