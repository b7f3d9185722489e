#pragma once

#include <functional>

#include "sim/fabric.hpp"
#include "sim/network/network.hpp"
#include "support/interrupt.hpp"

namespace tilecast {

/// Says what is due in a chip. In each cycle it steps the mesh, then the tiles and memories whose alarms
/// ring, and then the host. SystemC would leave that order to chance, and to the other modules of a
/// simulation.
class Agenda {
 public:
  /// Tiles and memories are numbered up to `parts`.
  explicit Agenda(size_t parts) : alarms_(parts + 1, OwnAlarm(*this)) {}
  Agenda(const Agenda&) = delete;

  PartAlarm& alarm(size_t part) { return alarms_[part]; }
  PartAlarm& host_alarm() { return alarms_.back(); }

  /// Cycle 0 begins, with only the host due. The network must last until the next start.
  void start(Network& network);
  /// Works through the cycles up to `last`, but no further than the host's next turn. The host meets the
  /// world outside, so it acts only in the cycle that is `present` there. Gives the cycle in which to call
  /// again, or kNever.
  Cycle run(Cycle present, Cycle last);

  /// Told when an alarm is set from outside `run`. It gives the present cycle.
  std::function<Cycle()> on_outside_ring;
  /// Called now and then. It may throw.
  std::function<void()> poll = check_interrupt;

 private:
  struct OwnAlarm final : PartAlarm {
    explicit OwnAlarm(Agenda& owner) : agenda(owner) {}
    void ring(Cycle cycle) override { agenda.ring(*this, cycle); }

    Agenda& agenda;
    Cycle due = kNever;
  };

  Cycle next_cycle() const {
    return std::min({network_->next_cycle(), calendar_.next(), alarms_.back().due});
  }
  void ring(OwnAlarm& alarm, Cycle cycle);
  Cycle run_cycles(Cycle present, Cycle last);
  void wake_parts();

  Network* network_ = nullptr;
  bool is_running_ = false;
  uint32_t steps_ = 0;
  Cycle now_ = 0;
  /// The host's is the last, and the only one that is not in the calendar.
  std::vector<OwnAlarm> alarms_;
  Calendar calendar_;
};

}  // namespace tilecast
