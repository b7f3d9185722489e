#pragma once

#include <optional>
#include <vector>

#include "ir/quantization.hpp"

namespace tilecast {

/// The axis along which a grid's scales lie, for a file that does not say. Where several of `axes` are as
/// long as the list, the numbers show it: they lie on the grid, or the scales follow their sizes. Absent if
/// they do not.
std::optional<int64_t> find_scale_axis(const Quantization& grid, const Tensor& numbers,
                                       std::vector<int64_t> axes);

}  // namespace tilecast
