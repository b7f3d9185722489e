#include "sim/systemc/clock.hpp"

#include "support/error.hpp"

namespace tilecast {

Clock::Clock(double mhz)
    : period_(sc_core::sc_time(1 / mhz, sc_core::SC_US).value()),
      last_cycle_(static_cast<Cycle>(INT64_MAX / std::max<uint64_t>(1, period_))) {
  require(period_ > 0, "a cycle of {} MHz is shorter than SystemC's time resolution; make that finer", mhz);
}

void Clock::refuse_cycle() const {
  refuse(
      "the run would take more than the {} cycles that SystemC can count; lower --frames, or make the chip "
      "faster",
      last_cycle_);
}

}  // namespace tilecast
