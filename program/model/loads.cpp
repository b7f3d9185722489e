#include "program/model/loads.hpp"

#include "arch/memories.hpp"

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

void share_ports(Stage& stage, std::vector<FlowId> flows,
                 const IdVector<FlowId, std::vector<Position>>& tiles, const std::vector<Attachment>& ports) {
  int64_t total = 0;
  for (const FlowId id : flows) total += stage.flows[id].bytes_per_frame();
  std::ranges::stable_sort(flows, std::greater<>(),
                           [&](FlowId id) { return stage.flows[id].bytes_per_frame(); });
  std::map<Attachment, int64_t> loads;
  for (const FlowId id : flows) {
    Flow& flow = stage.flows[id];
    flow.host_port = std::ranges::min(ports, {}, [&](Attachment port) {
      int64_t hops = 0;
      for (const Position at : tiles[id]) hops += distance(at, port.router);
      return std::tuple(std::max(loads[port] + flow.bytes_per_frame(), ceil_div(total, std::ssize(ports))),
                        hops, loads[port]);
    });
    loads[flow.host_port] += flow.bytes_per_frame();
  }
}

std::map<Attachment, HostLoad> host_loads(const Stage& stage, const Arch& arch) {
  const IdVector<FlowId, const HostTensor*> tensors = edge_tensors(stage);
  const bool has_spills = !store_of(arch, Contents::kSpills).is_memory;
  std::map<Attachment, HostLoad> ports;
  for (const FlowId id : stage.flows.ids()) {
    if (tensors[id] == nullptr || (tensors[id]->spill && !has_spills)) continue;
    const Flow& flow = stage.flows[id];
    const double cycles = static_cast<double>(flow.bytes_per_frame()) / arch.host.bytes_per_cycle;
    if (!flow.source) ports[flow.host_port].sending += cycles;
    if (flow.source || tensors[id] != &stage.inputs[flow.host_input].tensor)
      ports[flow.host_port].receiving += cycles;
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

StageLoad stage_load(const Stage& stage, const Arch& arch, const Topology& topology) {
  StageLoad load;
  for (const auto& [at, work] : tile_loads(stage, arch))
    load.engines = std::max(load.engines, static_cast<double>(work.busy_cycles()));
  for (const auto& [at, port] : host_loads(stage, arch))
    load.engines = std::max({load.engines, port.sending, port.receiving});
  const std::vector<Memory> memories = memories_of(arch);
  if (const std::optional<size_t> holder = holder_of(memories, Contents::kSpills)) {
    const IdVector<FlowId, const HostTensor*> tensors = edge_tensors(stage);
    int64_t bytes = 0;
    for (const FlowId id : stage.flows.ids())
      bytes += tensors[id] != nullptr && tensors[id]->spill ? stage.flows[id].bytes_per_frame() : 0;
    load.engines = std::max(load.engines, static_cast<double>(bytes) / memories[*holder].bytes_per_cycle);
  }
  for (const LinkLoad& link : link_loads(stage, arch.noc)) {
    double& most = topology.mesh().has_link(link.at.router, link.at.side) ? load.between_routers : load.ports;
    most = std::max(most, link.flits * static_cast<double>(topology.link(link.at).flit_cycles));
  }
  load.links = std::max(load.ports, load.between_routers);
  return load;
}

double busiest_link_cycles(const PortFlits& flits, const Topology& topology) {
  int64_t most = 0;
  for (int32_t port = 0; port < std::ssize(flits.out); ++port)
    most = std::max({most, flits.injected[port],
                     flits.out[port] * topology.link(attachment_at(topology.mesh(), port)).flit_cycles});
  return static_cast<double>(most);
}

}  // namespace tilecast
