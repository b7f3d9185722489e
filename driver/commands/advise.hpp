#pragma once

#include "driver/commands.hpp"
#include "report/advice/remedy.hpp"
#include "report/analysis.hpp"

namespace tilecast {

/// Maps and simulates the workload on each chip that the run of `analysis` suggests, without values. Its
/// files pass through `folder`. explore/ defines it.
Advice advise(const Request& request, const Workload& workload, const Analysis& analysis,
              const std::filesystem::path& folder);

}  // namespace tilecast
