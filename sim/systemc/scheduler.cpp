#include "sim/systemc/scheduler.hpp"

namespace tilecast {

Scheduler::Scheduler(const sc_core::sc_module_name& name, ChipCore& core, std::function<void()> on_end)
    : sc_module(name), core_(core), clock_(core.program().arch.clock_mhz), on_end_(std::move(on_end)) {
  SC_METHOD(run);
  sensitive << due_;
  dont_initialize();
  core.agenda().on_outside_ring = [this] {
    due_.notify(sc_core::SC_ZERO_TIME);
    return clock_.now();
  };
}

RunningChip& Scheduler::start(const SimulationOptions& options) {
  RunningChip& chip = core_.start(options, [this] { end(); });
  clock_.restart();
  failure_ = nullptr;
  is_running_ = true;
  due_.notify(sc_core::SC_ZERO_TIME);
  return chip;
}

void Scheduler::end(const std::exception_ptr& thrown) {
  if (!std::exchange(is_running_, false)) return;
  failure_ = thrown;
  on_end_();
}

void Scheduler::run() {
  if (!is_running_) return;
  try {
    const Cycle present = clock_.now();
    const bool is_closed = core_.memory_models.empty() && core_.stand_ins.empty();
    const Cycle next = core_.agenda().run(present, is_closed ? clock_.last_cycle() : present);
    if (is_running_ && next != kNever) due_.notify(clock_.until(next));
  } catch (...) {
    end(std::current_exception());
  }
}

}  // namespace tilecast
