#include "sim/systemc/scheduler.hpp"

#include "support/interrupt.hpp"

namespace tilecast {

Scheduler::Scheduler(const sc_core::sc_module_name& name, double clock_mhz, size_t parts,
                     std::function<void()> on_end)
    : sc_module(name), clock_(clock_mhz), on_end_(std::move(on_end)), alarms_(parts + 1, OwnAlarm(*this)) {
  SC_METHOD(run);
  sensitive << due_;
  dont_initialize();
}

void Scheduler::start(Network& network, bool may_run_ahead) {
  clock_.restart();
  now_ = 0;
  network_ = &network;
  may_run_ahead_ = may_run_ahead;
  calendar_ = {};
  for (OwnAlarm& alarm : alarms_) alarm.due = kNever;
  failure_ = nullptr;
  is_running_ = true;
  host_alarm().ring(0);
}

void Scheduler::end(const std::exception_ptr& thrown) {
  if (!std::exchange(is_running_, false)) return;
  failure_ = thrown;
  on_end_();
}

void Scheduler::ring(OwnAlarm& alarm, Cycle cycle) {
  if (!is_in_process_) {
    now_ = clock_.now();
    due_.notify(sc_core::SC_ZERO_TIME);
  }
  cycle = std::max(cycle, now_);
  if (cycle >= alarm.due) return;
  alarm.due = cycle;
  if (&alarm != &alarms_.back()) calendar_.add(cycle, &alarm - alarms_.data());
}

void Scheduler::run() {
  if (!is_running_) return;
  is_in_process_ = true;
  try {
    const Cycle next = run_cycles();
    if (is_running_ && next != kNever) due_.notify(clock_.until(next));
  } catch (...) {
    end(std::current_exception());
  }
  is_in_process_ = false;
}

Cycle Scheduler::run_cycles() {
  const Cycle present = clock_.now();
  const Cycle last = may_run_ahead_ ? clock_.last_cycle() : present;
  OwnAlarm& host = alarms_.back();
  Network& network = *network_;
  for (Cycle next = next_cycle(); next <= last; next = next_cycle()) {
    now_ = next;
    network.reach(next);
    if (calendar_.next() == next) wake_parts();
    constexpr uint32_t kStepsPerLook = 1024;
    if (++steps_ % kStepsPerLook == 0 && interrupt_requested != nullptr && interrupt_requested())
      throw Interrupted();
    if (host.due > now_) continue;
    if (now_ > present) return now_;
    host.due = kNever;
    host.part->advance(now_);
    // Those whom it has told of a frame's end find the chip as it is in this cycle.
    break;
  }
  return next_cycle();
}

void Scheduler::wake_parts() {
  while (calendar_.next() == now_) {
    OwnAlarm& alarm = alarms_[calendar_.take()];
    if (alarm.due != now_) continue;
    alarm.due = kNever;
    alarm.part->advance(now_);
  }
}

}  // namespace tilecast
