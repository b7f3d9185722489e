#pragma once

#include "program/measurements.hpp"

namespace tilecast {

/// The part that is busiest in a run of one stage.
Bottleneck find_bottleneck(const Program& program, const Stage& stage, const Counters& counters);

}  // namespace tilecast
