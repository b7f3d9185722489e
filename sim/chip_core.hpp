#pragma once

#include <set>

#include "sim/agenda.hpp"
#include "sim/chip.hpp"

namespace tilecast {

/// The chip with its mesh and its agenda, for any number of runs of one program.
class ChipCore {
 public:
  explicit ChipCore(const Program& program);

  const Program& program() const { return program_; }
  const Schedule& schedule() const { return schedule_; }
  Agenda& agenda() { return agenda_; }
  PartAlarm& memory_alarm(size_t memory) { return agenda_.alarm(tiles_.size() + memory); }
  bool has_tile(Position at) const { return tiles_.contains(at); }
  /// The user's own models, which are put in before a run starts.
  std::map<size_t, MemoryModel*> memory_models;
  std::map<Position, StandInSlot*> stand_ins;

  /// On an empty chip. `end` is called once, as the run ends. The result lasts until the next start.
  RunningChip& start(const SimulationOptions& options, std::function<void()> end);

 private:
  const Program& program_;
  Schedule schedule_;
  /// Those that are used.
  std::set<Position> tiles_;
  Agenda agenda_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<Surroundings> around_;
  std::unique_ptr<RunningChip> chip_;
};

/// As `simulate`, but without SystemC, whose context only one thread can use. `poll` takes the place of
/// `check_interrupt`.
Counters simulate_aside(const Program& program, const SimulationOptions& options, std::function<void()> poll);

}  // namespace tilecast
