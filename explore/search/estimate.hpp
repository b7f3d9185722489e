#pragma once

#include "program/measurements.hpp"

namespace tilecast {

/// What the performance model says that a run would measure: its latency, its interval and the events that
/// are priced. It takes packets to be full and leaves out waiting, so it is mostly too fast.
Measurements estimate_run(const Program& program);

}  // namespace tilecast
