#pragma once

#include <algorithm>
#include <cstdint>

namespace tilecast {

/// What the ADCs of some crossbars met, and how far their sums were from the exact ones.
struct AnalogCounts {
  int64_t conversions = 0;
  int64_t clipped = 0;
  /// The greatest current, as a share of the greatest possible.
  double peak = 0;
  /// Sums of squares: of the exact sums about their zero point, and of the errors.
  double signal = 0;
  double error = 0;

  AnalogCounts operator+(const AnalogCounts& other) const {
    return {.conversions = conversions + other.conversions,
            .clipped = clipped + other.clipped,
            .peak = std::max(peak, other.peak),
            .signal = signal + other.signal,
            .error = error + other.error};
  }
};

}  // namespace tilecast
