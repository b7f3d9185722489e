#pragma once

#include <deque>

#include "arch/hardware.hpp"
#include "program/observer.hpp"

namespace tilecast {

/// Finds the stretch of a run in which events take most energy. Stretches follow each other from each stage's
/// first cycle, and an event is spread evenly over its own cycles.
class PowerMeter final : public Observer {
 public:
  static constexpr Cycle kStretchCycles = 1000;

  explicit PowerMeter(const Program& program);

  void begin_stage(const Stage& stage, const Dataflow& dataflow, Range reload) override;
  void work(UnitId unit, Engine engine, Range cycles, int64_t frame, Cycle now) override;
  void multiply(UnitId unit, Range cycles, Cycle now) override { add(window_pj_[unit], cycles, now); }
  void carry(FlowId flow, int64_t bytes, Range cycles) override;

  /// For each cycle of that stretch.
  double peak_cycle_pj() const;

 private:
  struct FlowEnergy {
    double byte_pj;
    double flit_pj;
  };

  void add(double pj, Range cycles, Cycle now);

  const Program& program_;
  Hardware hardware_;
  IdVector<UnitId, double> window_pj_;
  IdVector<UnitId, double> vector_cycle_pj_;
  IdVector<FlowId, FlowEnergy> flows_;
  /// The stretches that can still be added to, from number `first_` on.
  std::deque<double> open_pj_;
  int64_t first_ = 0;
  double most_pj_ = 0;
};

}  // namespace tilecast
