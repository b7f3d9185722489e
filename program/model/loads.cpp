#include "program/model/loads.hpp"

namespace tilecast {

std::map<Position, UnitWork> tile_loads(const Stage& stage, const Dataflow& dataflow, const Arch& arch) {
  std::map<Position, UnitWork> tiles;
  for (const UnitId id : stage.units.ids()) {
    const UnitWork work = work_per_frame(stage.units[id], dataflow.units[id], arch);
    UnitWork& tile = tiles[stage.units[id].position];
    tile.crossbar_cycles += work.crossbar_cycles;
    tile.vector_cycles += work.vector_cycles;
  }
  return tiles;
}

std::map<Attachment, HostLoad> host_loads(const Stage& stage, const Dataflow& dataflow,
                                          const HostConfig& host) {
  std::map<Attachment, HostLoad> ports;
  for (const FlowId id : stage.flows.ids()) {
    const Flow& flow = stage.flows[id];
    const double cycles = static_cast<double>(flow.bytes_per_frame()) / host.bytes_per_cycle;
    if (!flow.source) ports[flow.host_port].sending += cycles;
    if (dataflow.reaches_host(id)) ports[flow.host_port].receiving += cycles;
  }
  return ports;
}

StageLoad stage_load(const Stage& stage, const Dataflow& dataflow, const Arch& arch, MeshSize mesh) {
  StageLoad load;
  for (const auto& [at, work] : tile_loads(stage, dataflow, arch))
    load.engines = std::max(load.engines, static_cast<double>(work.busy_cycles()));
  for (const auto& [at, port] : host_loads(stage, dataflow, arch.host))
    load.engines = std::max({load.engines, port.sending, port.receiving});
  const int32_t ports = mesh.routers() * kSides;
  std::vector<double> out(static_cast<size_t>(ports) * arch.noc.meshes());
  std::vector<double> in(out.size());
  for (const Flow& flow : stage.flows) {
    const double cycles =
        static_cast<double>(flow.bytes_per_frame()) * arch.noc.byte_cycles(is_multicast(flow.route));
    const int32_t first = flow.mesh_number(arch.noc) * ports;
    const Attachment source = source_of(flow, stage);
    in[first + mesh.port_index(source.router, source.side)] += cycles;
    for_each_exit(flow.route,
                  [&](Position router, Side side) { out[first + mesh.port_index(router, side)] += cycles; });
  }
  load.links = std::max(std::ranges::max(in), std::ranges::max(out));
  return load;
}

}  // namespace tilecast
