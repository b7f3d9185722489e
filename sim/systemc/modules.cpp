#include "sim/systemc/modules.hpp"

#include "support/error.hpp"
#include "support/interrupt.hpp"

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

Clock::Clock(double mhz)
    : period_(sc_core::sc_time(1 / mhz, sc_core::SC_US).value()),
      last_cycle_(static_cast<Cycle>(INT64_MAX / std::max<uint64_t>(1, period_))) {
  require(period_ > 0, "a cycle of {} MHz is shorter than SystemC's time resolution; make that finer", mhz);
}

void Clock::refuse_cycle() const {
  refuse(
      "the run would take more than the {} cycles that SystemC can count; lower --frames, or make the chip "
      "faster",
      last_cycle_);
}

MeshModule::MeshModule(const sc_core::sc_module_name& name, RunState& state)
    : sc_module(name), state_(state) {
  SC_METHOD(run);
  sensitive << due_;
  dont_initialize();
}

const Network& MeshModule::restart(const Program& program, const Schedule& schedule) {
  network_ = std::make_unique<Network>(schedule.floor.topology, program.arch.noc.meshes(),
                                       routers_in_use(program, schedule));
  is_stepping_ = false;
  return *network_;
}

void MeshModule::poke(Attachment at, Cycle cycle) {
  network_->poke(at, cycle);
  if (!is_stepping_) due_.notify(state_.clock.until(cycle));
}

void MeshModule::run() {
  try {
    if (state_.is_running) step_while_alone();
  } catch (...) {
    state_.end(std::current_exception());
  }
}

void MeshModule::step_while_alone() {
  is_stepping_ = true;
  Network& network = *network_;
  // Within a cycle the mesh goes first: what a tile does in one cycle reaches the mesh in the next.
  state_.next_alarm = state_.clock.last_cycle_alone();
  while (const std::optional<Cycle> next = network.next_cycle()) {
    if (*next > state_.next_alarm) {
      due_.notify(state_.clock.until(*next));
      break;
    }
    network.step(*next);
    constexpr uint32_t kStepsPerLook = 1024;
    if (++steps_ % kStepsPerLook == 0 && interrupt_requested != nullptr && interrupt_requested())
      throw Interrupted();
  }
  is_stepping_ = false;
}

PartModule::PartModule(const sc_core::sc_module_name& name, RunState& state)
    : sc_module(name), state_(state) {
  SC_METHOD(run);
  sensitive << alarm_;
  dont_initialize();
}

void PartModule::run() {
  try {
    if (state_.is_running) part_->advance(state_.clock.now());
  } catch (...) {
    state_.end(std::current_exception());
  }
}

ChipCore::ChipCore(const sc_core::sc_module_name& name, const Program& program, std::function<void()> on_end)
    : sc_module(name),
      program_(program),
      schedule_(program),
      state_{.clock = Clock(program.arch.clock_mhz), .on_end = std::move(on_end)},
      mesh_("mesh", state_),
      host_("host", state_) {
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) tile_alarms_[unit.position] = nullptr;
  }
  for (auto& [at, alarm] : tile_alarms_)
    alarm = &parts_.emplace_back(fmt::format("tile_{}_{}", at.x, at.y).c_str(), state_);
  for (size_t memory = 0; memory < schedule_.map.memories.size(); ++memory)
    memory_alarms_.push_back(&parts_.emplace_back(fmt::format("memory_{}", memory).c_str(), state_));
}

RunningChip& ChipCore::start(const SimulationOptions& options) {
  require_simulable(program_.arch);
  chip_.reset();
  state_.clock.restart();
  around_ = std::make_unique<Surroundings>(Surroundings{.mesh = mesh_,
                                                        .network = mesh_.restart(program_, schedule_),
                                                        .host_alarm = host_,
                                                        .tile_alarms = tile_alarms_,
                                                        .memory_alarms = memory_alarms_,
                                                        .memory_models = memory_models,
                                                        .stand_ins = stand_ins,
                                                        .end = [this] { state_.end(); }});
  chip_ = std::make_unique<RunningChip>(program_, schedule_, options, *around_);
  state_.failure = nullptr;
  state_.is_running = true;
  return *chip_;
}

}  // namespace tilecast
