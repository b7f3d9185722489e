#pragma once

#include <string_view>

#include "frontend/converter.hpp"

namespace tilecast {

/// The YAML (or JSON) of `inspect --rules`: for each operator type, a number of MACs, or any of `macs`,
/// `macs_per_input` and `macs_per_output`.
CustomCounts parse_count_rules(std::string_view yaml);

}  // namespace tilecast
