#pragma once

#include <exception>
#include <functional>

#include "sim/fabric.hpp"
#include "sim/network/network.hpp"
#include "sim/systemc/clock.hpp"

namespace tilecast {

/// The chip's SystemC process. In each cycle it steps the mesh, then the tiles and memories that are due, and
/// then the host. SystemC would leave that order to chance, and to the other modules of a simulation.
///
/// Unless a user's model is part of the chip, it runs ahead of SystemC's time until the host is due.
class Scheduler final : public sc_core::sc_module {
 public:
  /// Tiles and memories are numbered up to `parts`. `on_end` is told once that a run has ended, or has
  /// failed.
  Scheduler(const sc_core::sc_module_name& name, double clock_mhz, size_t parts,
            std::function<void()> on_end);

  const Clock& clock() const { return clock_; }
  PartAlarm& alarm(size_t part) { return alarms_[part]; }
  PartAlarm& host_alarm() { return alarms_.back(); }

  /// Cycle 0 begins now, with only the host due. The network must last until the next start.
  void start(Network& network, bool may_run_ahead);
  void end(const std::exception_ptr& thrown = nullptr);
  bool is_running() const { return is_running_; }
  /// It is kept here, since SystemC would turn it into a report of its own.
  const std::exception_ptr& failure() const { return failure_; }

 private:
  struct OwnAlarm final : PartAlarm {
    explicit OwnAlarm(Scheduler& owner) : scheduler(owner) {}
    void ring(Cycle cycle) override { scheduler.ring(*this, cycle); }

    Scheduler& scheduler;
    Cycle due = kNever;
  };

  SC_HAS_PROCESS(Scheduler);
  void run();
  /// Gives the cycle at which SystemC must wake it again.
  Cycle run_cycles();
  void wake_parts();
  Cycle next_cycle() const {
    return std::min({network_->next_cycle(), calendar_.next(), alarms_.back().due});
  }
  void ring(OwnAlarm& alarm, Cycle cycle);

  Clock clock_;
  std::function<void()> on_end_;
  sc_core::sc_event due_;
  std::exception_ptr failure_;
  Network* network_ = nullptr;
  bool is_running_ = false;
  bool may_run_ahead_ = false;
  bool is_in_process_ = false;
  uint32_t steps_ = 0;
  Cycle now_ = 0;
  /// The host's is the last, and the only one that is not in the calendar.
  std::vector<OwnAlarm> alarms_;
  Calendar calendar_;
};

}  // namespace tilecast
