// The vector unit's instructions on real numbers. Between kFromCodes and a rounding, each lane holds the bits
// of a float32.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/quantization.hpp"
#include "support/basics.hpp"

namespace tilecast {

/// A layer's other operand. Pixel p of the lanes meets pixel p / `repeat` of that operand.
struct SideRead {
  int64_t side = 0;
  int64_t repeat = 1;
  int32_t zero = 0;
};

enum class RealKind : uint8_t {
  /// lane = float(lane + bias) * scale + offset
  kFromCodes,
  /// lane = clamp(round(lane / factor) + zero), within `codes`
  kToCodes,
  /// lane = lane * scale + offset
  kAffine,
  /// lane += side * factor, and lane *= side * factor. A side of codes has its zero point taken off first.
  kAdd,
  kMultiply,
  /// lane *= the scale that came with the token, which is all that the side holds
  kTokenScale,
  /// Straight lines between `knots`.
  kCurve,
  /// These work on each run of `width` lanes: RMSNorm, LayerNorm and Softmax.
  kNormalize,
  kStandardize,
  kSoftmax,
  /// The first `width` lanes become codes, on a scale that takes the largest to `codes.high`. The bits of
  /// that
  /// scale fill the lanes after them.
  kRoundToken,
};

struct RealStep {
  RealKind kind = RealKind::kAffine;
  /// Each is empty, or has an entry for each lane.
  std::vector<int32_t> bias;
  std::vector<float> scales;
  std::vector<float> offsets;
  SideRead read;
  bool side_has_codes = false;
  float factor = 1;
  int32_t zero = 0;
  CodeRange codes;
  /// A curve's values at even steps from -kCurveReach to kCurveReach, and then its slopes below and above.
  std::vector<float> knots;
  int64_t width = 0;
  float epsilon = 0;

  bool reads_side() const { return kind >= RealKind::kAdd && kind <= RealKind::kTokenScale; }
  bool spans_lanes() const { return kind >= RealKind::kNormalize; }
  std::string_view name() const;
};

inline constexpr int64_t kCurveReach = 16;
inline constexpr int64_t kKnotsPerUnit = 32;
inline constexpr int64_t kCurveKnots = 2 * kCurveReach * kKnotsPerUnit + 1;

/// A token's scale is never less, so that a row of zeros can be divided by it.
inline constexpr float kLeastTokenScale = 1e-30F;

/// How many codes it takes to hold a token's scale, which is a float32.
inline int64_t scale_lanes(CodeRange codes) { return ceil_div(32, codes.bits()); }

}  // namespace tilecast
