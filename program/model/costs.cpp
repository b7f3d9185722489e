#include "program/model/costs.hpp"

#include <algorithm>
#include <array>

#include "arch/cost/crossbar.hpp"
#include "program/model/reload.hpp"

namespace tilecast {
namespace {

constexpr double kMicro = 1e-6;

/// The parts of Costs::energy_uj, in order.
enum class Spent : uint8_t { kArrays, kDacs, kAdcs, kVector, kBuffers, kMesh, kHost, kWrites, kIdle };
constexpr std::array<std::string_view, 9> kSpentNames = {"arrays", "dacs", "adcs",   "vector", "buffers",
                                                         "mesh",   "host", "writes", "idle"};

double priced(const Arch& arch, Priced item, int64_t count) {
  return arch.costs[item] * static_cast<double>(count);
}

int64_t living_tiles(const Program& program) {
  return program.mesh.routers() - std::ssize(program.arch.mapping.dead_tiles);
}

double idle_mw(const Program& program) {
  return priced(program.arch, Priced::kTileIdleMw, living_tiles(program)) +
         priced(program.arch, Priced::kHostIdleMw, std::ssize(program.host_ports));
}

class EnergyMeter {
 public:
  EnergyMeter(const Program& program, const Counters& counters, Costs& costs)
      : program_(program), arch_(program.arch), counters_(counters), costs_(costs) {}

  void add(const Stage& stage, const Dataflow& dataflow) {
    const Reload reload = reload_of(program_, stage);
    for (const UnitId id : stage.units.ids())
      add_unit(stage.units[id], counters_.units[UnitId(units_++)], reload.shares[id]);
    for (const FlowId id : stage.flows.ids())
      add_flow(stage, dataflow, id, counters_.flows[FlowId(flows_++)]);
  }

 private:
  void charge(std::optional<LayerId> layer, Spent part, Priced item, int64_t events) {
    const double uj = priced(arch_, item, events) * kMicro / static_cast<double>(counters_.frames);
    costs_.energy_uj.parts[static_cast<size_t>(part)].amount += uj;
    if (layer) costs_.layer_uj[*layer] += uj;
  }

  void add_unit(const Unit& unit, const UnitCounters& counts, const Reload::Share& reload) {
    const LayerId layer = unit.key.layer;
    charge(layer, Spent::kVector, Priced::kLanePj, counts.passes * unit.channels.size());
    if (!unit.matrix) return;
    const ReadEvents events = read_events(arch_.tile.array, ReadShape::of(*unit.matrix));
    charge(layer, Spent::kArrays, Priced::kCellReadPj, counts.windows * events.cell_reads);
    charge(layer, Spent::kDacs, Priced::kDacPj, counts.windows * events.row_drives);
    charge(layer, Spent::kAdcs, Priced::kAdcPj, counts.windows * events.conversions);
    // A window is read from the line buffer, and its sums go into their queue and out again.
    const int64_t sums_bytes = ceil_div(unit.channels.size() * arch_.tile.sum_bits, 8);
    charge(layer, Spent::kBuffers, Priced::kBufferBytePj,
           counts.windows *
               (ceil_div(unit.matrix->rows() * unit.matrix->input_codes.bits(), 8) + 2 * sums_bytes));
    charge(layer, Spent::kWrites, Priced::kCellWritePj, reload.cells);
    charge(layer, Spent::kHost, Priced::kHostBytePj, reload.bytes);
    charge(layer, Spent::kMesh, Priced::kHopBitPj, reload.flit_hops * arch_.noc.link_bits);
  }

  /// A flow's way is charged to its sender; one from the host, to the first tile that receives it.
  void add_flow(const Stage& stage, const Dataflow& dataflow, FlowId id, const FlowCounters& counts) {
    const Flow& flow = stage.flows[id];
    std::optional<LayerId> owner;
    if (flow.source) owner = stage.units[*flow.source].key.layer;
    for (const ReceiverId to : dataflow.flows[id].receivers) {
      const Receiver& receiver = dataflow.receivers[to];
      if (!receiver.unit) continue;
      const LayerId layer = stage.units[*receiver.unit].key.layer;
      owner = owner.value_or(layer);
      const int64_t kept = flow.kept_bytes(inlet_of(stage, receiver));
      // A crossbar's reads are counted by its windows.
      charge(layer, Spent::kBuffers, Priced::kBufferBytePj,
             counts.bytes / flow.pixel_bytes() * kept * (receiver.engine == Engine::kVector ? 2 : 1));
    }
    charge(owner, Spent::kMesh, Priced::kHopBitPj,
           counts.flits * (std::ssize(flow.route) - 1) * arch_.noc.link_bits);
    if (flow.source) {
      charge(owner, Spent::kBuffers, Priced::kBufferBytePj, 2 * counts.bytes);
    } else {
      charge(owner, Spent::kHost, Priced::kHostBytePj, counts.bytes);
    }
    if (dataflow.reaches_host(id)) charge(owner, Spent::kHost, Priced::kHostBytePj, counts.bytes);
  }

  const Program& program_;
  const Arch& arch_;
  const Counters& counters_;
  Costs& costs_;
  int64_t units_ = 0;
  int64_t flows_ = 0;
};

Efficiency efficiency(int64_t macs, double us, double uj, double mm2) {
  const double mega_operations = 2 * static_cast<double>(macs) * kMicro;
  const double tops = us > 0 ? mega_operations / us : 0;
  return {tops, uj > 0 ? std::optional(mega_operations / uj) : std::nullopt,
          mm2 > 0 ? std::optional(tops / mm2) : std::nullopt};
}

/// If every crossbar did nothing but such reads.
Efficiency pace_of_reads(const Program& program, ReadShape shape, int64_t copies, double mm2) {
  const Arch& arch = program.arch;
  const ReadEvents events = read_events(arch.tile.array, shape);
  const double us = static_cast<double>(read_cycles(arch, shape, copies)) / arch.clock_mhz;
  const double read_pj = priced(arch, Priced::kCellReadPj, events.cell_reads) +
                         priced(arch, Priced::kDacPj, events.row_drives) +
                         priced(arch, Priced::kAdcPj, events.conversions);
  const int64_t reads = living_tiles(program) * copies;
  return efficiency(reads * shape.rows * shape.row_width, us,
                    read_pj * static_cast<double>(reads) * kMicro + idle_mw(program) * us / 1000, mm2);
}

/// Narrow codes make a full crossbar faster. And since a read's time and conversions are rounded up, one that
/// is not quite full can be the best.
Efficiency peak_of(const Program& program, double mm2) {
  const TileConfig& tile = program.arch.tile;
  Efficiency peak = pace_of_reads(program, ReadShape::whole(tile), 1, mm2);
  const auto offer = [&](ReadShape shape, int64_t copies) {
    const Efficiency pace = pace_of_reads(program, shape, copies, mm2);
    peak = {std::max(peak.tops, pace.tops), std::max(peak.tops_per_w, pace.tops_per_w),
            std::max(peak.tops_per_mm2, pace.tops_per_mm2)};
  };
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      if (!unit.matrix) continue;
      const ReadShape shape = ReadShape::of(*unit.matrix);
      const int64_t across = weights_across(tile, shape.weight_bits);
      offer({.rows = tile.rows,
             .columns = across,
             .row_width = across,
             .weight_bits = shape.weight_bits,
             .input_bits = shape.input_bits},
            1);
      offer(shape, unit.copies);
    }
  }
  return peak;
}

/// A transposed convolution's MACs count outputs that its pads cut off, which no crossbar works out.
int64_t macs_done(const Program& program) {
  IdVector<LayerId, int64_t> multiplied(program.layers.size());
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      if (unit.matrix)
        multiplied[unit.key.layer] +=
            unit.windows.below(unit.window.output_pixels()) * unit.matrix->weights.count();
    }
  }
  int64_t macs = 0;
  for (const LayerId id : program.layers.ids()) macs += std::min(program.layers[id].macs, multiplied[id]);
  return macs;
}

}  // namespace

double Breakdown::total() const {
  double sum = 0;
  for (const Part& part : parts) sum += part.amount;
  return sum;
}

Breakdown area_of(const Program& program) {
  const Arch& arch = program.arch;
  const CrossbarParts crossbar = crossbar_parts(arch.tile);
  const auto on_each_tile = [&](Priced item, int64_t count) {
    return priced(arch, item, count) * program.mesh.routers() * kMicro;
  };
  return {{{"arrays", on_each_tile(Priced::kCellUm2, crossbar.cells)},
           {"dacs", on_each_tile(Priced::kDacUm2, crossbar.dacs)},
           {"adcs", on_each_tile(Priced::kAdcUm2, crossbar.adcs)},
           {"vector", on_each_tile(Priced::kLaneUm2, arch.tile.vector_lanes)},
           {"buffers",
            on_each_tile(Priced::kBufferKibUm2, arch.tile.buffer_kib.value_or(fullest_tile_kib(program)))},
           {"mesh", on_each_tile(Priced::kRouterBitUm2, arch.noc.link_bits * arch.noc.meshes())},
           {"other", on_each_tile(Priced::kTileUm2, 1)},
           {"host", priced(arch, Priced::kHostPortUm2, std::ssize(program.host_ports)) * kMicro}}};
}

Costs costs_of(const Program& program, const std::vector<Dataflow>& dataflows, const Measurements& measured) {
  Costs costs{.layer_uj = IdVector<LayerId, double>(program.layers.size()), .area_mm2 = area_of(program)};
  for (const std::string_view name : kSpentNames) costs.energy_uj.parts.push_back({name});
  EnergyMeter meter(program, measured.sample, costs);
  for (size_t stage = 0; stage < dataflows.size(); ++stage)
    meter.add(program.stages[stage], dataflows[stage]);
  const double us = static_cast<double>(measured.steady.interval_cycles) / program.arch.clock_mhz;
  costs.energy_uj.parts[static_cast<size_t>(Spent::kIdle)].amount = idle_mw(program) * us / 1000;
  costs.achieved = efficiency(macs_done(program), us, costs.energy_uj.total(), costs.area_mm2.total());
  costs.peak = peak_of(program, costs.area_mm2.total());
  return costs;
}

}  // namespace tilecast
