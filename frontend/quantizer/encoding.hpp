// From what is known of a tensor to its grid.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "ir/quantization.hpp"
#include "support/error.hpp"

namespace tilecast {

enum class Method : uint8_t { kMinMax, kPercentile, kEntropy, kLeastError };
inline constexpr std::array kMethodNames = {"minmax", "percentile", "entropy", "mse"};
Method method_named(const std::string& name);

/// The values that a grid must cover. Zero is always one of them.
struct Interval {
  float low = 0;
  float high = 0;
};

inline constexpr int64_t kFewestBits = 2;

/// How one tensor is rounded. What is absent is left to the options and to calibration.
struct Encoding {
  bool is_float = false;
  std::optional<int64_t> bits;
  bool symmetric = false;
  bool power_of_two = false;
  /// Of an activation.
  std::optional<Interval> interval;
  /// Of weights: whether each output channel has a scale, and whether it is the one of least squared error.
  bool per_channel = true;
  bool least_error = false;
  /// Given outright, in place of all those. Weights with several scales need not name their axis.
  std::optional<Quantization> grid;
};

/// Calibration tables have such scales, for tensors that nothing needs rounded.
class ScaleError : public InputError {
 public:
  using InputError::InputError;
};

/// Refuses scales that are not above zero, and zero points that are not codes.
Quantization checked_grid(CodeRange codes, const std::vector<double>& scales,
                          const std::vector<double>& zero_points);
/// What a grid with one scale covers.
Interval interval_of(const Quantization& grid);

Quantization activation_grid(const Encoding& encoding);
/// Symmetric, for finite weights. `axis` holds the output channels. No scale is below `least_scales`, if that
/// is not empty.
Quantization weight_grid(const Encoding& encoding, const Tensor& weights, int64_t axis,
                         const std::vector<double>& least_scales = {});

}  // namespace tilecast
