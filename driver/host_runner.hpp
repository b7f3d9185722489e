// The host's side of a simulation: it runs the host graph around the chip's transfers.
#pragma once

#include "driver/pipeline.hpp"

namespace tilecast {

/// Only `run_program`'s `run`, with values: no latency or interval is measured.
Counters compute_frames(const Program& program, int64_t frames, const FrameIo& io,
                        const Progress& progress = {});

}  // namespace tilecast
