#pragma once

#include "driver/commands.hpp"
#include "report/trace/trace.hpp"

namespace tilecast {

/// Absent if the request asks for no trace.
std::optional<TraceLimits> trace_limits(const Request& request);

}  // namespace tilecast
