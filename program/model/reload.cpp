#include "program/model/reload.hpp"

#include <cmath>

#include "arch/following.hpp"

namespace tilecast {

double programming_cycles(const WeightLoad& load, const Arch& arch) {
  const auto bytes = static_cast<double>(load.bytes);
  const double sending =
      load.flits ? std::max(std::ceil(bytes / arch.host.bytes_per_cycle), static_cast<double>(*load.flits)) /
                       static_cast<double>(arch.host.ports.size())
                 : bytes * arch.host_byte_cycles();
  return std::max(sending, static_cast<double>(load.rows * write_cycles(arch)));
}

Reload reload_of(const Program& program, const Stage& stage) {
  const Arch& arch = program.arch;
  Reload reload{.cycles = 0, .bytes = 0, .shares = IdVector<UnitId, Reload::Share>(stage.units.size())};
  if (program.stages.size() == 1) return reload;
  int64_t all_flits = 0;
  int64_t most_rows = 0;
  for (const UnitId id : stage.units.ids()) {
    const Unit& unit = stage.units[id];
    if (!unit.matrix) continue;
    const ReadShape shape = ReadShape::of(*unit.matrix);
    const int64_t bytes = shape.stored_bytes();
    const int64_t payload = arch.noc.payload_bytes(false);
    const int64_t flits = bytes / payload * arch.noc.flits_for(payload) +
                          (bytes % payload == 0 ? 0 : arch.noc.flits_for(bytes % payload));
    int64_t hops = INT32_MAX;
    for (const Attachment port : program.host_ports)
      hops = std::min<int64_t>(hops, distance(port.router, unit.position));
    // The zeros between groups and between copies are written too.
    const int64_t cells = shape.rows * shape.columns * unit.copies * unit.copies *
                          cells_per_weight(arch.tile.array, shape.weight_bits);
    reload.shares[id] = {.bytes = bytes, .cells = cells, .flits = flits, .flit_hops = flits * hops};
    reload.bytes += bytes;
    all_flits += flits;
    most_rows = std::max(most_rows, unit.corner.y + shape.rows * unit.copies);
  }
  if (reload.bytes == 0) return reload;
  const double cycles =
      programming_cycles({.bytes = reload.bytes, .flits = all_flits, .rows = most_rows}, arch);
  reload.cycles = arch.host.latency_cycles + static_cast<Cycle>(std::ceil(cycles));
  return reload;
}

}  // namespace tilecast
