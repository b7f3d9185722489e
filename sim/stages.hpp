#pragma once

#include "sim/measure.hpp"

namespace tilecast {

/// What `measure` gives for a program of several stages, but for its `run` and latency.
Measurements measure_batches(const Program& program, const Progress& progress);

/// Only the time from one batch to the next, at full speed.
Cycle unpaced_batch_cycles(const Program& program);

}  // namespace tilecast
