#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace tilecast {

/// How far some numbers are from the exact ones.
struct Difference {
  /// Sums of squares.
  double signal = 0;
  double error = 0;
  double largest = 0;

  void add(const std::vector<double>& exact, const std::vector<double>& got) {
    for (size_t i = 0; i < exact.size(); ++i) {
      if (!std::isfinite(exact[i])) continue;
      signal += exact[i] * exact[i];
      error += (got[i] - exact[i]) * (got[i] - exact[i]);
      largest = std::max(largest, std::abs(got[i] - exact[i]));
    }
  }
  /// Signal to noise. Infinite if there is no error.
  double decibels() const {
    return error == 0 ? HUGE_VAL : std::isnan(error) ? -HUGE_VAL : 10 * std::log10(signal / error);
  }
};

}  // namespace tilecast
