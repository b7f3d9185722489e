#include "program/model/costs.hpp"

#include <algorithm>

#include "program/model/energy.hpp"

namespace tilecast {
namespace {

constexpr double kMicro = 1e-6;

void price_events(const EventPricer& pricer, const Program& program, const std::vector<Dataflow>& dataflows,
                  const Counters& counters) {
  auto unit = counters.units.begin();
  auto flow = counters.flows.begin();
  for (size_t index = 0; index < dataflows.size(); ++index) {
    const Stage& stage = program.stages[index];
    const Reload reload = reload_of(program, stage);
    for (const UnitId id : stage.units.ids()) {
      pricer.windows(stage.units[id], unit->windows);
      pricer.passes(stage.units[id], (unit++)->passes);
      pricer.reload(stage.units[id], reload.shares[id]);
    }
    for (const FlowId id : stage.flows.ids()) pricer.carry(stage, dataflows[index], id, *flow++);
  }
}

double idle_watts(const Program& program, const Hardware& hardware) {
  return total_pj(program, hardware, [](const EventPricer& pricer) { pricer.pass_time(1); }) * kMicro;
}

Efficiency efficiency(int64_t macs, double us, double uj, double mm2) {
  const double mega_operations = 2 * static_cast<double>(macs) * kMicro;
  const double tops = us > 0 ? mega_operations / us : 0;
  return {tops, uj > 0 ? std::optional(mega_operations / uj) : std::nullopt,
          mm2 > 0 ? std::optional(tops / mm2) : std::nullopt};
}

/// If every crossbar did nothing but such reads.
Efficiency pace_of_reads(const Program& program, const Hardware& hardware, ReadShape shape, int64_t copies,
                         double mm2) {
  const double us = static_cast<double>(read_cycles(program.arch, shape, copies)) / program.arch.clock_mhz;
  const int64_t reads = living_tiles(program) * copies;
  double pj = 0;
  const EventPricer pricer(program, hardware, [&](std::optional<LayerId>, Spent part, double more) {
    if (part != Spent::kClock && part != Spent::kLeakage) pj += more;
  });
  pricer.reads(std::nullopt, shape, 1);
  pj *= static_cast<double>(reads);
  pricer.pass_time(us);
  return efficiency(reads * shape.rows * shape.row_width, us, pj * kMicro, mm2);
}

/// Narrow codes make a full crossbar faster. And since a read's time and conversions are rounded up, one that
/// is not quite full can be the best.
Efficiency peak_of(const Program& program, const Hardware& hardware, double mm2) {
  const TileConfig& tile = program.arch.tile;
  Efficiency peak = pace_of_reads(program, hardware, ReadShape::whole(tile), 1, mm2);
  const auto offer = [&](ReadShape shape, int64_t copies) {
    const Efficiency pace = pace_of_reads(program, hardware, shape, copies, mm2);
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

Breakdown area_of(const Program& program, const Hardware& hardware) {
  Breakdown area;
  for (const Hardware::Part& part : hardware.tile_parts) {
    if (area.parts.empty() || area.parts.back().name != part.name) area.parts.push_back({part.name});
    area.parts.back().amount += hardware.price(part.item, part.count) * program.mesh.routers() * kMicro;
  }
  area.parts.push_back(
      {"host", hardware.price(Priced::kHostPortUm2, std::ssize(program.host_ports)) * kMicro});
  return area;
}

Costs costs_of(const Program& program, const Hardware& hardware, const std::vector<Dataflow>& dataflows,
               const Measurements& measured) {
  Costs costs{.layer_uj = IdVector<LayerId, double>(program.layers.size()),
              .area_mm2 = area_of(program, hardware)};
  for (const std::string_view name : kSpentNames) costs.energy_uj.parts.push_back({name});
  const auto pricer_for = [&](int64_t frames) {
    return EventPricer(program, hardware,
                       [&costs, frames](std::optional<LayerId> layer, Spent part, double pj) {
                         const double uj = pj * kMicro / static_cast<double>(frames);
                         costs.energy_uj.parts[static_cast<size_t>(part)].amount += uj;
                         if (layer) costs.layer_uj[*layer] += uj;
                       });
  };
  price_events(pricer_for(measured.sample.frames), program, dataflows, measured.sample);
  const double mhz = program.arch.clock_mhz;
  const double us = static_cast<double>(measured.steady.interval_cycles) / mhz;
  pricer_for(1).pass_time(us);
  const double uj = costs.energy_uj.total();
  costs.achieved = efficiency(macs_done(program), us, uj, costs.area_mm2.total());
  costs.peak = peak_of(program, hardware, costs.area_mm2.total());
  const double idle_w = idle_watts(program, hardware);
  costs.power_w = us > 0 ? uj / us : idle_w;
  // The mean is priced on a frame alone, whose packets are emptier, so an even load could come out below it.
  costs.peak_power_w = std::max(costs.power_w, idle_w + measured.steady.peak_cycle_pj * mhz * kMicro);
  costs.energy_delay_uj_us = uj * static_cast<double>(measured.latency_cycles) / mhz;
  return costs;
}

PowerLaw power_law(const Program& program, const Counters& sample) {
  const Hardware hardware = hardware_of(program);
  const std::vector<Dataflow> dataflows(program.stages.begin(), program.stages.end());
  const double pj = total_pj(program, hardware, [&](const EventPricer& pricer) {
    price_events(pricer, program, dataflows, sample);
  });
  return {.idle_w = idle_watts(program, hardware),
          .frame_uj = pj * kMicro / static_cast<double>(sample.frames)};
}

}  // namespace tilecast
