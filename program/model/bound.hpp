#pragma once

#include <string_view>

#include "program/program.hpp"

namespace tilecast {

struct IntervalBound {
  int64_t cycles = 0;
  /// What sets it, as a phrase. Empty if nothing runs on tiles.
  std::string_view cause;
};

/// An interval that no mapping of the program's layers could beat on its mesh. It counts only work that every
/// mapping must do, so the best one may be far above it.
IntervalBound interval_bound(const Program& program);

}  // namespace tilecast
