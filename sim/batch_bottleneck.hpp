// What holds up a program of several stages.
#pragma once

#include "program/model/schedule.hpp"
#include "sim/simulate.hpp"

namespace tilecast {

/// The part that is busiest while one of them works.
Bottleneck stage_bottleneck(const Program& program, const Schedule& schedule, const StageResult& stage);

/// The interval and its bottleneck, if a batch of these `stages` took that many `cycles`. `measured` has
/// their `sample` and their own bottlenecks.
SteadyState batch_pace(const Program& program, const Schedule& schedule,
                       const std::vector<StageResult>& stages, const Measurements& measured, Cycle cycles);

}  // namespace tilecast
