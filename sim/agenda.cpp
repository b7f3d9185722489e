#include "sim/agenda.hpp"

namespace tilecast {

void Agenda::start(Network& network) {
  now_ = 0;
  network_ = &network;
  is_running_ = false;
  calendar_ = {};
  for (OwnAlarm& alarm : alarms_) alarm.due = kNever;
  alarms_.back().due = 0;
}

void Agenda::ring(OwnAlarm& alarm, Cycle cycle) {
  if (!is_running_ && on_outside_ring) now_ = on_outside_ring();
  cycle = std::max(cycle, now_);
  if (cycle >= alarm.due) return;
  alarm.due = cycle;
  if (&alarm != &alarms_.back()) calendar_.add(cycle, &alarm - alarms_.data());
}

Cycle Agenda::run(Cycle present, Cycle last) {
  is_running_ = true;
  const Cycle next = run_cycles(present, last);
  is_running_ = false;
  return next;
}

Cycle Agenda::run_cycles(Cycle present, Cycle last) {
  constexpr uint32_t kStepsPerPoll = 1024;
  OwnAlarm& host = alarms_.back();
  Network& network = *network_;
  for (Cycle next = next_cycle(); next <= last; next = next_cycle()) {
    now_ = next;
    network.reach(next);
    if (calendar_.next() == next) wake_parts();
    if (++steps_ % kStepsPerPoll == 0) poll();
    if (host.due > next) continue;
    if (next > present) return next;
    host.due = kNever;
    host.part->advance(next);
    // Those whom it has told of a frame's end find the chip as it is in this cycle.
    break;
  }
  return next_cycle();
}

void Agenda::wake_parts() {
  while (calendar_.next() == now_) {
    OwnAlarm& alarm = alarms_[calendar_.take()];
    if (alarm.due != now_) continue;
    alarm.due = kNever;
    alarm.part->advance(now_);
  }
}

}  // namespace tilecast
