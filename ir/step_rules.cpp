// For each kind of step: how it is cut to some of its lanes, what time and work it takes, and what a stored
// one must hold.
#include <set>

#include "ir/checks.hpp"
#include "ir/step.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

using checks::all_finite;
using checks::within;

template <class T>
std::vector<T> for_lanes(const std::vector<T>& values, Range lanes, int64_t each = 1) {
  return {values.begin() + lanes.begin * each, values.begin() + lanes.end * each};
}

/// What reaches a step, as the steps before it have left it.
struct Arriving : StepInputs {
  std::set<int64_t> sides_read;

  bool has_each_lane(const auto& values) const { return std::ssize(values) == lanes; }
  bool takes(const SideRead& read) {
    return within(read.side, 0, sides - 1) && sides_read.insert(read.side).second && within(read.repeat, 1) &&
           frame_pixels % read.repeat == 0 && within(read.zero, -128, 127);
  }
};

/// Unless its rules say otherwise, a step is the same for all lanes, and shares the pass of the others.
struct UsualRules {
  static ExtraPasses passes(const auto& /*step*/) { return {}; }
  static Step slice(const Step& step, Range /*lanes*/) { return step; }
};

template <class Kind>
struct StepRules;

template <>
struct StepRules<Rescale> : UsualRules {
  static LaneOperations operations(const Rescale& /*step*/) { return {.adds = 3, .multiplies = 1}; }
  static Step slice(const Rescale& step, Range lanes) {
    return Rescale{.bias = for_lanes(step.bias, lanes),
                   .multipliers = for_lanes(step.multipliers, lanes),
                   .offsets = for_lanes(step.offsets, lanes),
                   .zero = step.zero,
                   .low = step.low,
                   .high = step.high};
  }
  static bool suits(const Rescale& step, const Arriving& in) {
    return in.has_each_lane(step.bias) && in.has_each_lane(step.multipliers) &&
           in.has_each_lane(step.offsets) && within(step.zero, -128, 127) &&
           within(step.low, -kLaneLimit, step.high) && step.high <= kLaneLimit &&
           all_finite(step.multipliers) && all_finite(step.offsets);
  }
};

template <>
struct StepRules<Leaky> : UsualRules {
  static LaneOperations operations(const Leaky& /*step*/) { return {.multiplies = 1}; }
  static Step slice(const Leaky& step, Range lanes) { return Leaky{for_lanes(step.slopes, lanes)}; }
  static bool suits(const Leaky& step, const Arriving& in) {
    return in.has_each_lane(step.slopes) && all_finite(step.slopes);
  }
};

template <>
struct StepRules<AddSide> : UsualRules {
  static LaneOperations operations(const AddSide& /*step*/) { return {.adds = 2, .multiplies = 1}; }
  static bool suits(const AddSide& step, Arriving& in) { return in.takes(step.read); }
};

template <>
struct StepRules<MultiplySide> : UsualRules {
  static LaneOperations operations(const MultiplySide& /*step*/) { return {.adds = 1, .multiplies = 1}; }
  static bool suits(const MultiplySide& step, Arriving& in) { return in.takes(step.read); }
};

template <>
struct StepRules<Lookup> : UsualRules {
  static LaneOperations operations(const Lookup& /*step*/) { return {.lookups = 1}; }
  static Step slice(const Lookup& step, Range lanes) {
    return std::ssize(step.entries) > step.size ? Lookup{for_lanes(step.entries, lanes, step.size), step.size}
                                                : step;
  }
  static bool suits(const Lookup& step, const Arriving& in) {
    return (step.size == kTableSize || step.size == kFineTableSize) &&
           (std::ssize(step.entries) == step.size || std::ssize(step.entries) == in.lanes * step.size);
  }
};

template <>
struct StepRules<Pool> : UsualRules {
  static ExtraPasses passes(const Pool& /*step*/) { return {.per_result = 1}; }

  static LaneOperations operations(const Pool& step) {
    const int64_t taps = step.window.taps();
    const bool is_mean = step.kind == PoolKind::kAverage || step.kind == PoolKind::kAverageWithPadding ||
                         step.kind == PoolKind::kRealAverage;
    return {.adds = taps - 1,
            .multiplies = step.kind == PoolKind::kBlend ? taps : (is_mean ? 1 : 0),
            .accesses = taps};
  }

  static void check_blend(const Pool& blend) {
    require(blend.weights.size() == 3, "a blend needs weights for three axes");
    for (size_t index = 0; index < 3; ++index) {
      const WindowAxis& axis = *blend.window.axes().at(index);
      require(std::ssize(blend.weights[index]) == axis.output * axis.kernel,
              "a blend's weights do not suit its window");
      require(blend_gain(blend.weights[index], axis.kernel) <= kMostBlendGain,
              "a blend's weights are too large");
    }
  }
  static bool suits(const Pool& step, Arriving& in) {
    require(step.kind <= PoolKind::kRealAverage, "a pool is of no known kind");
    checks::check_window(step.window);
    if (step.kind == PoolKind::kBlend) check_blend(step);
    checks::check_pixels(step.outputs, step.window.output_pixels());
    const WindowReach reach = reach_of(step.window, step.outputs);
    const PixelSet given = std::exchange(in.pixels, step.outputs);
    for (int64_t pixel = 0; pixel < std::ssize(reach.read); ++pixel) {
      if (reach.read[pixel] && !given.has(pixel)) return false;
    }
    return std::exchange(in.frame_pixels, step.window.output_pixels()) == step.window.input_pixels();
  }
};

template <>
struct StepRules<Softmax> : UsualRules {
  static ExtraPasses passes(const Softmax& /*step*/) { return {.per_window = Softmax::kPasses - 1}; }

  static LaneOperations operations(const Softmax& /*step*/) {
    return {.adds = 3, .multiplies = 1, .lookups = 1};
  }
  static bool suits(const Softmax& step, const Arriving& /*in*/) {
    return step.exponentials.size() == kTableSize && step.exponentials[0] > 0 &&
           std::ranges::min(step.exponentials) >= 0;
  }
};

template <>
struct StepRules<RealStep> {
  /// Each statistic of a row takes a pass before the lanes can go on.
  static ExtraPasses passes(const RealStep& step) {
    const bool has_two = step.kind == RealKind::kStandardize || step.kind == RealKind::kSoftmax;
    return {.per_window = has_two ? 2 : (step.spans_lanes() ? 1 : 0)};
  }
  static LaneOperations operations(const RealStep& step) {
    const LaneOperations whole = [&]() -> LaneOperations {
      switch (step.kind) {
        case RealKind::kMultiply:
        case RealKind::kTokenScale: return {.multiplies = 1};
        case RealKind::kCurve: return {.adds = 2, .multiplies = 1, .lookups = 2};
        case RealKind::kNormalize: return {.adds = 1, .multiplies = 2, .accesses = 1};
        case RealKind::kStandardize: return {.adds = 3, .multiplies = 2, .accesses = 2};
        case RealKind::kSoftmax: return {.adds = 3, .multiplies = 2, .lookups = 1, .accesses = 2};
        case RealKind::kRoundToken: return {.adds = 2, .multiplies = 1, .accesses = 1};
        default: return {.adds = 1, .multiplies = 1};
      }
    }();
    return on_floats(whole);
  }
  static Step slice(RealStep step, Range lanes) {
    if (!step.bias.empty()) step.bias = for_lanes(step.bias, lanes);
    if (!step.scales.empty()) step.scales = for_lanes(step.scales, lanes);
    if (!step.offsets.empty()) step.offsets = for_lanes(step.offsets, lanes);
    return step;
  }
  static bool suits(const RealStep& step, Arriving& in) {
    const bool is_affine = step.kind == RealKind::kFromCodes || step.kind == RealKind::kAffine;
    return step.kind <= RealKind::kRoundToken && within(step.codes.low, -128, 126) &&
           within(step.codes.high, step.codes.low + 1, 127) && within(step.zero, -128, 127) &&
           (!is_affine || (in.has_each_lane(step.scales) && in.has_each_lane(step.offsets))) &&
           (step.kind != RealKind::kFromCodes || in.has_each_lane(step.bias)) &&
           (step.kind != RealKind::kCurve || std::ssize(step.knots) == kCurveKnots + 2) &&
           (step.kind != RealKind::kRoundToken || step.width + scale_lanes(step.codes) == in.lanes) &&
           (!step.spans_lanes() || within(step.width, 1, in.lanes)) &&
           (!step.reads_side() || in.takes(step.read));
  }
};

}  // namespace

Step slice_step(const Step& step, Range lanes) {
  return std::visit([&]<class Kind>(const Kind& held) { return StepRules<Kind>::slice(held, lanes); }, step);
}

ExtraPasses extra_passes(const Step& step) {
  return std::visit([]<class Kind>(const Kind& held) { return StepRules<Kind>::passes(held); }, step);
}

LaneOperations lane_operations(const Step& step) {
  return std::visit([]<class Kind>(const Kind& held) { return StepRules<Kind>::operations(held); }, step);
}

void check_steps(const std::vector<Step>& steps, const StepInputs& inputs) {
  Arriving arriving{inputs};
  for (const Step& step : steps) {
    require(std::visit([&]<class Kind>(const Kind& held) { return StepRules<Kind>::suits(held, arriving); },
                       step),
            "a vector step does not suit its lanes or pixels");
  }
  require(std::ssize(arriving.sides_read) == inputs.sides, "no step reads one of its ports");
}

}  // namespace tilecast
