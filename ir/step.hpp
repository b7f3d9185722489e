// The vector unit's instructions. Each works on one int32 lane per channel; a vector has an entry per lane.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/real_step.hpp"
#include "ir/requant.hpp"
#include "ir/window.hpp"
#include "support/basics.hpp"

namespace tilecast {

/// lane = clamp(round((lane + bias) * multiplier + offset) + zero, low, high)
struct Rescale {
  std::vector<int32_t> bias;
  std::vector<double> multipliers;
  std::vector<double> offsets;
  int32_t zero = 0;
  int32_t low = -128;
  int32_t high = 127;
};

/// lane = lane < 0 ? round(lane * slope) : lane
struct Leaky {
  std::vector<double> slopes;
};

/// lane += round((side - zero) * multiplier)
struct AddSide {
  SideRead read;
  double multiplier = 1;
};

/// lane *= side - zero
struct MultiplySide {
  SideRead read;
};

inline constexpr int64_t kTableSize = 256;
/// Of a table whose input the model does not round.
inline constexpr int64_t kFineTableSize = 4096;

/// lane = entries[lane + size / 2], from one table or from one for each lane.
struct Lookup {
  std::vector<int32_t> entries;
  int64_t size = kTableSize;
};

enum class PoolKind : uint8_t { kMax, kAverage, kAverageWithPadding, kPick, kBlend, kRealAverage };

/// What the weights of a blend add up to along each axis.
inline constexpr int32_t kBlendOne = 1 << 15;
/// For the planes, the rows and the columns: a weight for each tap of each output coordinate.
using BlendWeights = std::vector<std::vector<int32_t>>;

/// The most by which one axis's weights can multiply a lane. A cubic has some below zero, and so overshoots.
double blend_gain(const std::vector<int32_t>& weights, int64_t taps);
inline constexpr double kMostBlendGain = 1.5;

/// One pixel from each window of pixels. A window that lies wholly on padding gives `fill`.
struct Pool {
  PoolKind kind = PoolKind::kMax;
  Window window;
  int32_t fill = 0;
  /// The windows that are worked out here. Replicas have the rest, or the layers that make the other parts of
  /// a Concat.
  PixelSet outputs;
  /// Of a blend, which gives the sum of each tap times its three weights, over kBlendOne cubed.
  BlendWeights weights;
};

/// Over all the lanes of a pixel, which hold codes. With e = exponentials[greatest lane - lane],
/// lane = min(round(256 * e / the sum of all e), 255) - 128; or if it is fine, round(kFineOne * e / that
/// sum).
struct Softmax {
  std::vector<int32_t> exponentials;

  bool is_fine = false;

  static constexpr int32_t kFineOne = 1 << 26;
  /// For the greatest, the sum and the quotients.
  static constexpr int64_t kPasses = 3;
};

using Step = std::variant<Rescale, Leaky, AddSide, MultiplySide, Lookup, Pool, Softmax, RealStep>;

/// Lanes stay within this, so that the sum of two cannot overflow.
inline constexpr int32_t kLaneLimit = 1 << 29;

/// All the steps of a unit share one pass of the vector unit over each window's lanes. These are a step's
/// others.
struct ExtraPasses {
  int64_t per_window = 0;
  /// For each pixel that a pool gives.
  int64_t per_result = 0;
};

/// What a step does to one lane, for each pixel that it gives.
struct LaneOperations {
  int64_t adds = 0;
  int64_t multiplies = 0;
  int64_t lookups = 0;
  /// Of a lane in the tile's buffers.
  int64_t accesses = 0;
};

/// The same on float32, counted in operations on int32. Horowitz (ISSCC 2014) gives 0.9 pJ against 0.1 for an
/// addition, and 3.7 against 3.1 for a multiplication, which is 6 additions more.
inline LaneOperations on_floats(LaneOperations operations) {
  operations.adds = 9 * operations.adds + 6 * operations.multiplies;
  return operations;
}

/// What a unit gives its first step: `pixels` out of `frame_pixels`, and that many side operands.
struct StepInputs {
  int64_t lanes = 0;
  int64_t frame_pixels = 0;
  PixelSet pixels;
  int64_t sides = 0;
};

// step_rules.cpp has these four, kind by kind.
/// The step for a range of its lanes.
Step slice_step(const Step& step, Range lanes);
ExtraPasses extra_passes(const Step& step);
LaneOperations lane_operations(const Step& step);
/// Refuses steps that could not run safely.
void check_steps(const std::vector<Step>& steps, const StepInputs& inputs);

/// Null unless the step reads a side operand.
const SideRead* side_read(const Step& step);
inline SideRead* side_read(Step& step) { return const_cast<SideRead*>(side_read(std::as_const(step))); }
bool has_softmax(const std::vector<Step>& steps);
/// If so, the lanes cannot be shared among units.
bool spans_lanes(const std::vector<Step>& steps);
/// The lanes that `steps` fill with a token's scale, besides those that they are given.
int64_t added_lanes(const std::vector<Step>& steps);
/// If the step reads a token's scale, the channels of that side, which is not cut as the lanes are.
std::optional<int64_t> scale_channels(const Step& step);
/// The channels of its side that a step reads for these lanes.
inline Range side_channels(const Step& step, Range lanes) {
  const std::optional<int64_t> count = scale_channels(step);
  return count ? Range{0, *count} : lanes;
}
/// How many pixels leave `steps` when `pixels` enter.
int64_t pixels_after(const std::vector<Step>& steps, int64_t pixels);

/// x * multiplier + offset as hardware has it: (x * mantissa + addend) / 2^shift.
struct FixedPoint {
  int32_t mantissa = 0;
  int32_t shift = 0;
  int64_t addend = 0;

  explicit FixedPoint(double multiplier, double offset = 0);

  int64_t apply(int32_t x) const {
    const int64_t scaled = int64_t{x} * mantissa + addend;
    if (shift == 0) return scaled;
    const int64_t odd = (scaled >> shift) & 1;
    return (scaled + (int64_t{1} << (shift - 1)) - 1 + odd) >> shift;
  }
};

}  // namespace tilecast
