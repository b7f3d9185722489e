#pragma once

#include "report/run_diff.hpp"

namespace tilecast {

inline constexpr const char* kDiffFile = "diff.html";

std::string diff_page(const RunDiff& diff);

}  // namespace tilecast
