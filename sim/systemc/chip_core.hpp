#pragma once

#include <set>

#include "sim/chip.hpp"
#include "sim/systemc/scheduler.hpp"

namespace tilecast {

/// The chip as a SystemC module, for any number of runs of one program.
class ChipCore final : public sc_core::sc_module {
 public:
  ChipCore(const sc_core::sc_module_name& name, const Program& program, std::function<void()> on_end);

  const Schedule& schedule() const { return schedule_; }
  Scheduler& scheduler() { return scheduler_; }
  PartAlarm& memory_alarm(size_t memory) { return scheduler_.alarm(tiles_.size() + memory); }
  bool has_tile(Position at) const { return tiles_.contains(at); }
  /// The user's own models, which are put in before a run starts.
  std::map<size_t, MemoryModel*> memory_models;
  std::map<Position, StandInSlot*> stand_ins;

  /// On an empty chip, from now on. The result lasts until the next start.
  RunningChip& start(const SimulationOptions& options);

 private:
  const Program& program_;
  Schedule schedule_;
  /// Those that are used.
  std::set<Position> tiles_;
  Scheduler scheduler_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Surroundings> around_;
  std::unique_ptr<RunningChip> chip_;
};

}  // namespace tilecast
