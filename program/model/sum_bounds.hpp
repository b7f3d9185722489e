#pragma once

#include "program/program.hpp"

namespace tilecast {

/// For each layer, the `tile.sum_bits` that no input could overflow, in whatever order its units add up.
IdVector<LayerId, int64_t> safe_sum_bits(const Program& program);

}  // namespace tilecast
