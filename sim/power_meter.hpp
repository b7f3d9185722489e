#pragma once

#include <deque>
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

  /// Its curve joins stretches as far as it must to keep to `most_bins`.
  PowerMeter(const Program& program, const Schedule& schedule, int64_t most_bins = 1024);

  std::unique_ptr<Observer> follow(size_t stage, bool is_loading, int64_t first_frame) override;
  void host_work(const Node& node, int64_t operations, Range cycles, int64_t frame) override;

  /// For each cycle of that stretch.
  double peak_cycle_pj();
  /// This and the peak end the measurement.
  const EnergyCurve& curve();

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
  int64_t most_bins_;
  EnergyCurve curve_{.bin_cycles = kStretchCycles};
};

}  // namespace tilecast
