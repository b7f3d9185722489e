// Checks of what was read from a file, for the parts that several kinds of thing have.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "ir/shape.hpp"
#include "ir/window.hpp"

namespace tilecast::checks {

inline bool within(int64_t number, int64_t low, int64_t high = kMaxElements) {
  return number >= low && number <= high;
}
inline bool is_part(Range part, Range whole = {0, kMaxElements}) {
  return !part.empty() && whole.contains(part);
}

template <class Real>
bool all_finite(const std::vector<Real>& numbers) {
  return std::ranges::all_of(numbers, [](Real number) { return std::isfinite(number); });
}

void check_pixels(const PixelSet& set, int64_t pixels);
void check_window(const Window& window);

}  // namespace tilecast::checks
