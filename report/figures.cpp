#include "report/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "program/model/loads.hpp"
#include "support/text.hpp"

namespace tilecast {

std::string operator_types(const LayerInfo& layer) {
  std::vector<std::string> types(layer.operators.size());
  std::ranges::transform(layer.operators, types.begin(), &Oqc::type);
  return join(types, "-");
}

std::vector<LayerFigures> layer_figures(const Program& program, const Counters& counters) {
  IdVector<LayerId, LayerFigures> layers;
  for (const LayerInfo& layer : program.layers)
    layers.push_back({.name = layer.operators.front().name,
                      .operators = operator_types(layer),
                      .tiles = 0,
                      .macs = layer.macs});
  IdVector<LayerId, int64_t> units(layers.size());
  UnitId counted;
  for (size_t index = 0; index < program.stages.size(); ++index) {
    std::set<std::pair<LayerId, Position>> tiles;
    for (const Unit& unit : program.stages[index].units) {
      LayerFigures& layer = layers[unit.key.layer];
      if (units[unit.key.layer]++ == 0) layer.first_stage = index;
      layer.tiles += tiles.emplace(unit.key.layer, unit.position).second ? 1 : 0;
      layer.replicas = std::max(layer.replicas, unit.key.replica + 1);
      if (unit.multiplies() || !layer.runs_on.is_engine) layer.runs_on = unit.runs_on;
      layer.copies = std::max(layer.copies, unit.copies);
      if (!counters.units.has(counted)) continue;
      const UnitCounters& counts = counters.units[UnitId(counted.value++)];
      // A tile may go on with pixels that no output needs; and its crossbar may work while its results are
      // blocked.
      const Cycle present =
          takes_turns(program) ? std::min(counts.present_cycles, counters.cycles) : counters.cycles;
      const Cycle busy = std::min(counts.busy_cycles, present);
      layer.busy_cycles += busy;
      layer.blocked_cycles += std::min(counts.blocked_cycles, present - busy);
      layer.off_chip_cycles += counters.cycles - present;
      layer.overflows += counts.overflows;
      layer.analog = layer.analog + counts.analog;
      layer.widest_sum_bits = std::max(layer.widest_sum_bits, counts.widest_sum_bits);
    }
  }
  for (const LayerId id : layers.ids()) {
    LayerFigures& layer = layers[id];
    layer.busy_cycles /= std::max<int64_t>(1, units[id]);
    layer.blocked_cycles /= std::max<int64_t>(1, units[id]);
    layer.off_chip_cycles /= std::max<int64_t>(1, units[id]);
    layer.starved_cycles = counters.cycles - layer.busy_cycles - layer.blocked_cycles - layer.off_chip_cycles;
  }
  return {layers.begin(), layers.end()};
}

std::vector<LayerShares> steady_shares(const Program& program, const Measurements& measured) {
  Counters counters = measured.busy_runs.size() == 1 ? measured.busy_runs[0] : measured.sample;
  if (takes_turns(program)) counters.cycles = counters.frames * measured.steady.interval_cycles;
  const auto share = [&](Cycle cycles) {
    return static_cast<double>(cycles) / static_cast<double>(std::max<Cycle>(1, counters.cycles));
  };
  std::vector<LayerShares> shares;
  for (const LayerFigures& layer : layer_figures(program, counters))
    shares.push_back({.busy = share(layer.busy_cycles),
                      .starved = share(layer.starved_cycles),
                      .blocked = share(layer.blocked_cycles),
                      .off_chip = share(layer.off_chip_cycles)});
  return shares;
}

std::vector<StageFigures> stage_figures(const Program& program, const Schedule& schedule) {
  std::vector<StageFigures> stages;
  if (!takes_turns(program)) return stages;
  for (const Stage& stage : program.stages) {
    StageFigures& figures = stages.emplace_back(
        StageFigures{.tiles = tiles_used(stage), .weight_bytes = schedule.loadings[stages.size()].bytes()});
    if (!stage.units.empty())
      figures.layers = {stage.units.front().key.layer.value, stage.units.back().key.layer.value + 1};
    for (const Flow& flow : stage.flows) {
      if (!flow.source && stage.inputs[flow.host_input].tensor.spill)
        figures.restored_bytes += flow.bytes_per_frame();
    }
    for (const HostOutput& output : stage.outputs) {
      for (const Inlet& inlet : output.port.inlets)
        figures.spilled_bytes += output.tensor.spill ? stage.flows[inlet.flow].bytes_per_frame() : 0;
    }
  }
  return stages;
}

std::vector<MemoryFigures> memory_figures(const Program& program, const Schedule& schedule) {
  const MemoryMap& map = schedule.map;
  const auto batch = static_cast<double>(program.arch.mapping.batch);
  std::vector<MemoryFigures> memories;
  for (const double cycles : memory_cycles(program, schedule))
    memories.push_back({.memory = map.memories[memories.size()],
                        .used_bytes = map.used_bytes[memories.size()],
                        .busy_cycles = cycles / batch});
  const auto add = [&](const Stage& stage, const Extents& extents, double frames) {
    for (const FlowId id : stage.flows.ids()) {
      const std::optional<Extent>& extent = extents[id];
      if (!extent) continue;
      MemoryFigures& figures = memories[extent->memory];
      double& bytes = stage.flows[id].source ? figures.written_bytes : figures.read_bytes;
      bytes += static_cast<double>(stage.flows[id].pixels_per_frame() * extent->stored_bytes) / frames;
    }
  };
  for (size_t index = 0; index < program.stages.size(); ++index) {
    add(program.stages[index], map.of_stages[index], 1);
    add(schedule.loadings[index].stage, map.of_loadings[index], batch);
  }
  return memories;
}

std::string end_name(const Schedule& schedule, const Stage& stage, const Flow& flow,
                     std::optional<UnitId> unit) {
  return unit ? stage.units[*unit].key.text() : schedule.edge_name(flow.host_port);
}

double cell_use(const Program& program) {
  double full = 0;
  int64_t tiles = 0;
  for (const Stage& stage : program.stages) {
    std::set<Position> crossbars;
    for (const Unit& unit : stage.units) {
      const TileConfig& tile = program.arch.tile_of(unit.runs_on.type);
      if (tile.has_crossbar()) crossbars.insert(unit.position);
      full += cell_share(unit, tile);
    }
    tiles += std::ssize(crossbars);
  }
  return full / static_cast<double>(std::max<int64_t>(1, tiles));
}

std::vector<std::string> assumed_costs(const Hardware& hardware) {
  std::vector<std::string> keys;
  for (size_t item = 0; item < kPricedCount; ++item) {
    const auto assumes = [&](const TileHardware& type) {
      const Cost& cost = type.costs.items.at(item);
      return type.has(static_cast<Priced>(item)) && cost.is_assumption() && cost.value > 0;
    };
    if (std::ranges::any_of(hardware.types, assumes)) keys.emplace_back(cost_entries().at(item).key);
  }
  for (size_t index = 0; index < hardware.memories.size(); ++index) {
    const MemoryCosts& costs = hardware.costs_of_memories[index];
    if (costs.byte_pj > 0 && costs.energy_source.starts_with(kAssumption))
      keys.push_back(hardware.memories[index].key("byte_pj"));
    if (costs.area_mm2 > 0 && costs.area_source.starts_with(kAssumption))
      keys.push_back(hardware.memories[index].key("area_mm2"));
  }
  return keys;
}

std::vector<const Node*> host_operators(const Graph& host) {
  std::vector<const Node*> nodes;
  for (const Node& node : host.nodes) {
    if (!node.host_reason.empty()) nodes.push_back(&node);
  }
  return nodes;
}

Cycle crossbar_bound_cycles(const Program& program) {
  Cycle sum = 0;
  for (const Stage& stage : program.stages) {
    Cycle most = 0;
    for (const auto& [at, work] : tile_loads(stage, program.arch))
      most = std::max(most, work.crossbar_cycles);
    sum += most;
  }
  return sum;
}

std::string_view pool_kind_name(PoolKind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"max_pool", "average_pool", "average_pool_with_padding",
                                                      "pick",     "blend",        "real_average_pool"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view bottleneck_kind_name(BottleneckKind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"tile", "link", "host", "memory"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace tilecast
