#include "sim/chip_core.hpp"

#include "support/error.hpp"

namespace tilecast {
namespace {

std::vector<bool> routers_in_use(const Program& program, const Schedule& schedule) {
  std::vector<bool> in_use(program.mesh.routers());
  for (size_t index = 0; index < program.stages.size(); ++index) {
    for (const Stage* stage : {&program.stages[index], &schedule.loadings[index].stage}) {
      for (const Flow& flow : stage->flows) {
        for (const Hop& hop : flow.route) in_use[program.mesh.index(hop.router)] = true;
      }
    }
  }
  return in_use;
}

std::set<Position> tiles_in_use(const Program& program) {
  std::set<Position> tiles;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) tiles.insert(unit.position);
  }
  return tiles;
}

void require_simulable(const Arch& arch) {
  for (int32_t type = 0; type < arch.type_count(); ++type) {
    const TileConfig& tile = arch.tile_of(type);
    // More could overflow the 32 bits in which currents are summed.
    constexpr int64_t kMostAnalogRows = 1 << 16;
    require(!tile.has_crossbar() || !tile.analog.is_on() ||
                std::min({tile.rows, tile.array.subarray_rows, tile.array.active_rows.value_or(tile.rows)}) <=
                    kMostAnalogRows,
            "tile.analog takes at most {} rows at once; lower {}", kMostAnalogRows,
            arch.type_key(type, "array.active_rows"));
  }
}

}  // namespace

ChipCore::ChipCore(const Program& program)
    : program_(program),
      schedule_(program),
      tiles_(tiles_in_use(program)),
      agenda_(tiles_.size() + schedule_.map.memories.size()) {}

RunningChip& ChipCore::start(const SimulationOptions& options, std::function<void()> end) {
  require_simulable(program_.arch);
  chip_.reset();
  network_ = std::make_unique<Network>(schedule_.floor.topology, program_.arch.noc.meshes(),
                                       routers_in_use(program_, schedule_));
  around_ = std::make_unique<Surroundings>(Surroundings{.network = *network_,
                                                        .host_alarm = agenda_.host_alarm(),
                                                        .memory_models = memory_models,
                                                        .stand_ins = stand_ins,
                                                        .end = std::move(end)});
  size_t part = 0;
  for (const Position at : tiles_) around_->tile_alarms[at] = &agenda_.alarm(part++);
  for (size_t memory = 0; memory < schedule_.map.memories.size(); ++memory)
    around_->memory_alarms.push_back(&memory_alarm(memory));
  chip_ = std::make_unique<RunningChip>(program_, schedule_, options, *around_);
  agenda_.start(*network_);
  return *chip_;
}

Counters simulate_aside(const Program& program, const SimulationOptions& options,
                        std::function<void()> poll) {
  // No sum of two cycles may overflow.
  constexpr Cycle kLastCycle = kNever / 4;
  ChipCore core(program);
  core.agenda().poll = std::move(poll);
  RunningChip& chip = core.start(options, [] {});
  for (Cycle next = 0; !chip.has_ended(); next = core.agenda().run(next, kLastCycle)) {
    if (next == kNever) chip.report_stall();
    require(next <= kLastCycle, "the run would take more than {} cycles; make the chip faster", kLastCycle);
  }
  return chip.counters();
}

}  // namespace tilecast
