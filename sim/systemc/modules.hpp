// The chip as SystemC modules. Each has one SC_METHOD, which timed events wake, for a plain class.
#pragma once

#include <deque>
#include <exception>
#include <optional>
#include <systemc>

#include "sim/chip.hpp"

namespace tilecast {

/// Converts between cycles and SystemC's time.
class Clock {
 public:
  explicit Clock(double mhz);

  /// Cycle 0 begins now.
  void restart() { origin_ = sc_core::sc_time_stamp().value(); }
  Cycle now() const { return static_cast<Cycle>(elapsed() / period_); }
  /// The first cycle that begins now or later.
  Cycle next_edge() const { return static_cast<Cycle>((elapsed() + period_ - 1) / period_); }
  /// The cycle in which another process is next due.
  Cycle last_cycle_alone() const {
    return static_cast<Cycle>(std::min<uint64_t>(
        INT64_MAX, (elapsed() + sc_core::sc_time_to_pending_activity().value()) / period_));
  }
  /// From SystemC's present to that cycle; zero if it has begun.
  sc_core::sc_time until(Cycle cycle) const {
    if (cycle > last_cycle_) refuse_cycle();
    const uint64_t present = elapsed();
    return sc_core::sc_time::from_value(std::max(cycle * period_, present) - present);
  }

 private:
  uint64_t elapsed() const { return sc_core::sc_time_stamp().value() - origin_; }
  [[noreturn]] void refuse_cycle() const;

  uint64_t period_;
  Cycle last_cycle_;
  uint64_t origin_ = 0;
};

/// What the modules of one chip share.
struct RunState {
  Clock clock;
  /// Told once that the run has ended, or has failed.
  std::function<void()> on_end;
  bool is_running = false;
  /// SystemC would turn it into a report of its own.
  std::exception_ptr failure;
  /// While the mesh runs ahead, no other process is due before this cycle.
  Cycle next_alarm = 0;

  void end(const std::exception_ptr& thrown = nullptr) {
    if (!std::exchange(is_running, false)) return;
    failure = thrown;
    on_end();
  }
};

/// Steps the busy routers. It runs ahead of SystemC's time for as long as no other process is due.
class MeshModule final : public sc_core::sc_module, public MeshAccess {
 public:
  MeshModule(const sc_core::sc_module_name& name, RunState& state);

  /// Makes it an empty mesh.
  const Network& restart(const Program& program, const Schedule& schedule);
  void attach(Attachment at, Terminal& terminal) override { network_->attach(at, terminal); }
  void poke(Attachment at, Cycle cycle) override;
  void pause(Attachment at, Cycle until) override { network_->pause(at, until); }

 private:
  SC_HAS_PROCESS(MeshModule);
  void run();
  void step_while_alone();

  RunState& state_;
  std::unique_ptr<Network> network_;
  sc_core::sc_event due_;
  bool is_stepping_ = false;
  uint32_t steps_ = 0;
};

/// Wakes a tile, a memory or the host.
class PartModule final : public sc_core::sc_module, public Alarm {
 public:
  PartModule(const sc_core::sc_module_name& name, RunState& state);

  void wake(Part& part) override { part_ = &part; }
  void ring(Cycle cycle) override {
    state_.next_alarm = std::min(state_.next_alarm, cycle);
    alarm_.notify(state_.clock.until(cycle));
  }

 private:
  SC_HAS_PROCESS(PartModule);
  void run();

  RunState& state_;
  Part* part_ = nullptr;
  sc_core::sc_event alarm_;
};

/// All of them, for any number of runs of one program.
class ChipCore final : public sc_core::sc_module {
 public:
  ChipCore(const sc_core::sc_module_name& name, const Program& program, std::function<void()> on_end);

  const Schedule& schedule() const { return schedule_; }
  RunState& state() { return state_; }
  Alarm& memory_alarm(size_t memory) { return *memory_alarms_[memory]; }
  bool has_tile(Position at) const { return tile_alarms_.contains(at); }
  /// The user's own models, which are put in before a run starts.
  std::map<size_t, MemoryModel*> memory_models;
  std::map<Position, StandInSlot*> stand_ins;

  /// On an empty chip, from now on. The result lasts until the next start.
  RunningChip& start(const SimulationOptions& options);

 private:
  const Program& program_;
  Schedule schedule_;
  RunState state_;
  MeshModule mesh_;
  PartModule host_;
  std::deque<PartModule> parts_;
  std::map<Position, Alarm*> tile_alarms_;
  std::vector<Alarm*> memory_alarms_;
  std::unique_ptr<Surroundings> around_;
  std::unique_ptr<RunningChip> chip_;
};

}  // namespace tilecast
