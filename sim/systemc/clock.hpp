#pragma once

#include <algorithm>
#include <systemc>

#include "program/measurements.hpp"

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
  /// The last that SystemC can count.
  Cycle last_cycle() const { return last_cycle_; }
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

}  // namespace tilecast
