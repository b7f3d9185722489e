#pragma once

#include "driver/commands.hpp"
#include "report/advice/remedy.hpp"
#include "report/analysis.hpp"

namespace tilecast {

/// Maps and simulates the workload on each chip that the run of `analysis` suggests, without values. explore/
/// defines it.
Advice advise(const Request& request, const Workload& workload, const Analysis& analysis);

}  // namespace tilecast
