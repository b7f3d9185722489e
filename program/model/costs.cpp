#include "program/model/costs.hpp"

#include <algorithm>

#include "program/model/energy.hpp"

namespace tilecast {
namespace {

constexpr double kMicro = 1e-6;

void price_events(const EventPricer& pricer, const Program& program, const std::vector<Dataflow>& dataflows,
                  const Schedule& schedule, const Counters& counters) {
  pricer.host_work(counters.frames * host_operations(program));
  auto load = counters.loads.begin();
  auto unit = counters.units.begin();
  auto flow = counters.flows.begin();
  for (size_t index = 0; index < dataflows.size(); ++index) {
    const Stage& stage = program.stages[index];
    for (const UnitId id : stage.units.ids()) {
      pricer.windows(stage.units[id], unit->windows);
      pricer.passes(stage.units[id], (unit++)->passes);
    }
    for (const FlowId id : stage.flows.ids())
      pricer.carry(stage, dataflows[index], schedule.map.of_stages[index], id, *flow++,
                   schedule.floor.topology);
    const Loading& loading = schedule.loadings[index];
    const Dataflow of_weights(loading.stage);
    for (const FlowId id : loading.stage.flows.ids())
      pricer.carry(loading.stage, of_weights, schedule.map.of_loadings[index], id, *load++,
                   schedule.floor.topology);
    for (const UnitId id : loading.stage.units.ids())
      pricer.rows(loading, id, loading.stage.units[id].window.output_pixels());
  }
}

Efficiency efficiency(double macs, double us, double uj, double mm2) {
  const double mega_operations = 2 * macs * kMicro;
  const double tops = us > 0 ? mega_operations / us : 0;
  return {tops, uj > 0 ? std::optional(mega_operations / uj) : std::nullopt,
          mm2 > 0 ? std::optional(tops / mm2) : std::nullopt};
}

/// Of all the tiles of a type, if they did nothing but one kind of read: MACs, and energy, in a microsecond.
struct ReadPace {
  double macs = 0;
  double pj = 0;
};

ReadPace pace_of_reads(const Program& program, const Hardware& hardware, int32_t type, ReadShape shape,
                       int64_t copies) {
  const double reads = static_cast<double>(hardware.choices[type].living * copies) * program.arch.clock_mhz /
                       static_cast<double>(read_cycles({program.arch, type}, shape, copies));
  const double pj = total_pj(
      program, hardware, [&](const EventPricer& pricer) { pricer.reads({hardware.types[type]}, shape, 1); });
  return {.macs = reads * static_cast<double>(shape.weights()), .pj = reads * pj};
}

/// Narrow codes make a full crossbar faster. And since a read's time and conversions are rounded up, one that
/// is not quite full can be the best.
std::vector<ReadPace> paces_of(const Program& program, const Hardware& hardware, int32_t type) {
  const TileConfig& tile = program.arch.tile_of(type);
  std::vector<ReadPace> paces;
  const auto offer = [&](ReadShape shape, int64_t copies) {
    paces.push_back(pace_of_reads(program, hardware, type, shape, copies));
  };
  if (tile.has_crossbar()) offer(ReadShape::whole(tile), 1);
  if (tile.matrix_macs > 0)
    offer({.rows = tile.matrix_macs, .columns = 1, .row_width = 1, .is_on_engine = true}, 1);
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      if (!unit.matrix || unit.runs_on != RunsOn{type}) continue;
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
  return paces;
}

/// All types work at once. Each in turn tries its kinds of read, beside the fastest of the others.
Efficiency peak_of(const Program& program, const Hardware& hardware, double mm2) {
  ReadPace fastest;
  EventPricer(program, hardware, [&](Owner, Spent part, double pj) {
    fastest.pj += part == Spent::kIdle ? pj : 0;
  }).pass_time(1);
  std::vector<ReadPace> changes = {{}};
  for (int32_t type = 0; type < program.arch.type_count(); ++type) {
    const std::vector<ReadPace> paces = paces_of(program, hardware, type);
    if (paces.empty()) continue;
    const ReadPace best = std::ranges::max(paces, {}, &ReadPace::macs);
    fastest = {fastest.macs + best.macs, fastest.pj + best.pj};
    for (const ReadPace& pace : paces) changes.push_back({pace.macs - best.macs, pace.pj - best.pj});
  }
  Efficiency peak;
  for (const ReadPace& change : changes) {
    const Efficiency pace = efficiency(fastest.macs + change.macs, 1, (fastest.pj + change.pj) * kMicro, mm2);
    peak = {std::max(peak.tops, pace.tops), std::max(peak.tops_per_w, pace.tops_per_w),
            std::max(peak.tops_per_mm2, pace.tops_per_mm2)};
  }
  return peak;
}

/// A transposed convolution's MACs count outputs that its pads cut off, which no crossbar works out.
int64_t macs_done(const Program& program) {
  IdVector<LayerId, int64_t> multiplied(program.layers.size());
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      if (unit.attention) multiplied[unit.key.layer] += unit.attention->macs();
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

double idle_watts(const Program& program, const Hardware& hardware) {
  return total_pj(program, hardware, [](const EventPricer& pricer) { pricer.pass_time(1); }) * kMicro;
}

Breakdown area_of(const Program& program, const Hardware& hardware) {
  Breakdown area;
  for (const TileHardware& type : hardware.types) {
    for (const TileHardware::Part& part : type.tile_parts) {
      if (std::ranges::count(area.parts, part.name, &Breakdown::Part::name) == 0)
        area.parts.push_back({part.name});
      std::ranges::find(area.parts, part.name, &Breakdown::Part::name)->amount +=
          type.price(part.item, part.count) * static_cast<double>(hardware.choices[type.type].tiles) * kMicro;
    }
  }
  const TileHardware& host = hardware.host();
  const double lanes = program.arch.host_ops_per_cycle();
  area.parts.push_back(
      {"host",
       (host.price(Priced::kHostPortUm2, hardware.host_ports) +
        (lanes == HostConfig::kFree || !hardware.has_host ? 0 : lanes * host.costs[Priced::kHostLaneUm2])) *
           kMicro});
  area.parts.push_back({"memories"});
  for (const MemoryCosts& memory : hardware.costs_of_memories) area.parts.back().amount += memory.area_mm2;
  area.parts.push_back({"die_links", host.price(Priced::kDiePortUm2, hardware.die_ports) * kMicro});
  return area;
}

Costs costs_of(const Program& program, const Hardware& hardware, const std::vector<Dataflow>& dataflows,
               const Schedule& schedule, const Measurements& measured) {
  Costs costs{.layer_uj = IdVector<LayerId, double>(program.layers.size()),
              .area_mm2 = area_of(program, hardware)};
  for (const std::string_view name : kSpentNames) costs.energy_uj.parts.push_back({name});
  const auto add = [&](Spent part, double uj) {
    costs.energy_uj.parts[static_cast<size_t>(part)].amount += uj;
  };
  const Topology& topology = schedule.floor.topology;
  costs.die_uj.resize(topology.dies().routers());
  std::vector<double> tile_uj(program.mesh.routers());
  bool is_tiles = false;
  const EventPricer pricer(program, hardware, [&](Owner owner, Spent part, double pj) {
    const double uj = pj * kMicro / static_cast<double>(measured.sample.frames);
    add(part, uj);
    if (owner.layer) costs.layer_uj[*owner.layer] += uj;
    // The control's share is charged right after the work that it controls.
    using enum Spent;
    if (part != kControl) is_tiles = part != kMesh && part != kHost && part != kMemories && part != kDieLinks;
    if (is_tiles) tile_uj[program.mesh.index(owner.at)] += uj;
    costs.die_uj[topology.dies().index(topology.die_of(owner.at))] += uj;
  });
  price_events(pricer, program, dataflows, schedule, measured.sample);
  const double mhz = program.arch.clock_mhz;
  const double us = static_cast<double>(measured.steady.interval_cycles) / mhz;
  EventPricer(program, hardware, [&](Owner, Spent part, double pj) { add(part, pj * kMicro); }).pass_time(us);
  for (int32_t place = 0; place < program.mesh.routers(); ++place) {
    const CostTable& own = hardware.types[schedule.floor.types[place]].costs;
    const double idle_mw = own[Priced::kTileIdleMw] + own[Priced::kTileClockMw] + own[Priced::kTileLeakageMw];
    costs.tile_w.push_back(schedule.floor.dead[place] ? 0
                                                      : idle_mw / 1000 + (us > 0 ? tile_uj[place] / us : 0));
  }
  const double uj = costs.energy_uj.total();
  costs.achieved = efficiency(static_cast<double>(macs_done(program)), us, uj, costs.area_mm2.total());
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
    price_events(pricer, program, dataflows, Schedule(program), sample);
  });
  return {.idle_w = idle_watts(program, hardware),
          .frame_uj = pj * kMicro / static_cast<double>(sample.frames)};
}

}  // namespace tilecast
