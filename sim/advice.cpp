#include "sim/advice.hpp"

#include "arch/memories.hpp"

namespace tilecast {

std::string_view tile_advice(const UnitWork& work, RunsOn runs_on, const Arch& arch) {
  if (runs_on.is_engine && work.crossbar_cycles >= work.vector_cycles)
    return "Raise the matrix_macs of that tile's type, or add tiles of it and set mapping.replicate to true.";
  if (runs_on.type > 0)
    return work.crossbar_cycles >= work.vector_cycles ? "Lower the mvm_cycles of that tile's type, or add "
                                                        "tiles of it and set mapping.replicate to true."
                                                      : "Raise the vector_lanes of that tile's type, or add "
                                                        "tiles of it and set mapping.replicate to true.";
  if (!arch.mapping.replicate)
    return work.crossbar_cycles >= work.vector_cycles
               ? "Set mapping.replicate to true on a mesh with spare tiles, or lower tile.mvm_cycles."
               : "Set mapping.replicate to true on a mesh with spare tiles, or raise tile.vector_lanes.";
  return work.crossbar_cycles >= work.vector_cycles
             ? "Enlarge the mesh or the crossbars, or lower tile.mvm_cycles."
             : "Enlarge the mesh, or raise tile.vector_lanes.";
}

std::string_view link_advice(const Program& program, const Topology& topology, Attachment at) {
  if (topology.joins_dies(at))
    return topology.die_link().flit_cycles > 1
               ? "Raise chiplets.link_bits, or make the dies larger."
               : "Raise noc.link_bits and chiplets.link_bits, or make the dies larger.";
  if (program.mesh.has_link(at.router, at.side))
    return program.arch.mapping.routing == Routing::kXy
               ? "Raise noc.link_bits, or set mapping.routing to balanced."
               : "Raise noc.link_bits or noc.packet_flits.";
  if (at.side != kLocal && std::ranges::count(program.host_ports, at) == 0)
    return "Raise noc.link_bits, or add to that memory's ports.";
  return at.side == kLocal ? "Raise noc.link_bits. If the tile merges partial sums, set noc.merge_network to "
                             "separate or lower tile.sum_bits."
                           : "Raise noc.link_bits, or add to host.ports.";
}

std::string_view loading_advice(const Arch& arch) {
  return store_of(arch, Contents::kWeights).is_memory
             ? "Enlarge the mesh, raise mapping.batch or noc.link_bits, lower tile.write_cycles, or add to "
               "the ports of the weights' memory."
             : "Enlarge the mesh, set mapping.tiling to dense, raise mapping.batch, or add to host.ports.";
}

}  // namespace tilecast
