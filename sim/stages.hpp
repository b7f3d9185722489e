#pragma once

#include "sim/measure.hpp"

namespace tilecast {

/// `measure` for a program of several stages. Each is programmed in turn, and runs a batch of frames.
Measurements measure_stages(const Program& program, int64_t frames, HostValues* values,
                            const Progress& progress, Observer* observer);
/// `measure_run` for one.
Counters run_stages(const Program& program, int64_t frames, HostValues& values, const Progress& progress);

}  // namespace tilecast
