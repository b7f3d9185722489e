#pragma once

#include <exception>

#include "sim/chip_core.hpp"
#include "sim/systemc/clock.hpp"

namespace tilecast {

/// The chip's SystemC process, which works through its agenda. Unless a user's model is part of the chip, it
/// runs ahead of SystemC's time until the host is due.
class Scheduler final : public sc_core::sc_module {
 public:
  /// `on_end` is told once that a run has ended, or has failed.
  Scheduler(const sc_core::sc_module_name& name, ChipCore& core, std::function<void()> on_end);

  const Clock& clock() const { return clock_; }
  /// As ChipCore::start, with cycle 0 beginning now.
  RunningChip& start(const SimulationOptions& options);
  void end(const std::exception_ptr& thrown = nullptr);
  bool is_running() const { return is_running_; }
  /// It is kept here, since SystemC would turn it into a report of its own.
  const std::exception_ptr& failure() const { return failure_; }

 private:
  SC_HAS_PROCESS(Scheduler);
  void run();

  ChipCore& core_;
  Clock clock_;
  std::function<void()> on_end_;
  sc_core::sc_event due_;
  std::exception_ptr failure_;
  bool is_running_ = false;
};

}  // namespace tilecast
