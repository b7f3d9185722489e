#pragma once

#include <deque>
#include <functional>
#include <map>

#include "arch/hardware.hpp"
#include "program/model/schedule.hpp"
#include "program/observer.hpp"

namespace tilecast {

/// Finds the stretch of a run in which events take most energy. Stretches follow each other from the first
/// cycle, and an event is spread evenly over its own cycles.
class PowerMeter final : public Observer {
 public:
  static constexpr Cycle kStretchCycles = 1000;

  /// Told of stretches as they end, in order: their cycles, and the energy of each.
  using Listener = std::function<void(Range cycles, double pj)>;

  PowerMeter(const Program& program, const Schedule& schedule, Listener listener = {});

  std::unique_ptr<Observer> follow(size_t stage, bool is_loading, int64_t first_frame) override;
  void host_work(const Node& node, int64_t operations, Range cycles, int64_t frame) override;

  /// For each cycle of that stretch. It ends the measurement.
  double peak_cycle_pj();
  /// Of the stretches that are over. They are joined as far as they must be to keep to 1,024 bins.
  EnergyCurve curve() const;
  /// No event will start before that cycle.
  void pass_to(Cycle now) { close_before(now / kStretchCycles); }

 private:
  class StageMeter;

  void add(double pj, Range cycles, Cycle now);
  void close_before(int64_t stretch);
  /// Each of those stretches takes `pj`.
  void record(Range stretches, double pj);

  const Program& program_;
  const Schedule& schedule_;
  Hardware hardware_;
  /// The stretches that can still be added to, from number `first_` on.
  std::deque<double> open_pj_;
  int64_t first_ = 0;
  /// Events that end far ahead are kept as a level, and the stretches at which it rises or falls.
  double level_pj_ = 0;
  std::map<int64_t, double> rises_pj_;
  double most_pj_ = 0;
  Listener listener_;
  /// The latest cycle at which an event was told of. What lies beyond it is only the part that was booked.
  Cycle seen_ = 0;
  EnergyCurve curve_{.bin_cycles = kStretchCycles};
};

}  // namespace tilecast
