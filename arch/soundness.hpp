// Whether a chip could be built as its keys describe it.
#pragma once

#include "arch/hardware.hpp"
#include "support/problem.hpp"

namespace tilecast {

/// A `contradiction` for keys that cannot all hold, and an `unbuildable` for each part that is beyond its
/// model's range and whose costs the user has not given.
std::vector<Problem> chip_problems(const Arch& arch, const Hardware& hardware);

}  // namespace tilecast
