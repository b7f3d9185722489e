#include "kernels/vector_pipeline.hpp"
#include "kernels/real_steps.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <span>

namespace tilecast {
namespace {

using Sink = VectorPipeline::Sink;

/// The one place where `tile.requant` matters.
class Rescaler {
 public:
  Rescaler(Rescale step, Requant requant) : step_(std::move(step)) {
    const auto to_float = [](double x) {
      return static_cast<float>(std::clamp<double>(x, -FLT_MAX, FLT_MAX));
    };
    for (size_t i = 0; i < step_.bias.size(); ++i) {
      if (requant == Requant::kFixed) {
        fixed_.emplace_back(step_.multipliers[i], step_.offsets[i]);
      } else {
        multipliers_.push_back(to_float(step_.multipliers[i]));
        offsets_.push_back(to_float(step_.offsets[i]));
      }
    }
  }

  /// round((lane - zero) * multiplier), on the way to another step.
  static Rescaler scaling(std::vector<double> multipliers, int32_t zero, Requant requant) {
    const size_t count = multipliers.size();
    return {{.bias = std::vector<int32_t>(count, -zero),
             .multipliers = std::move(multipliers),
             .offsets = std::vector<double>(count),
             .zero = 0,
             .low = -kLaneLimit,
             .high = kLaneLimit},
            requant};
  }

  void apply(int32_t* values) const {
    if (fixed_.empty()) {
      return lanes::rescale(values, std::ssize(step_.bias),
                            {.bias = step_.bias.data(),
                             .multipliers = multipliers_.data(),
                             .offsets = offsets_.data(),
                             .zero = step_.zero,
                             .low = step_.low,
                             .high = step_.high});
    }
    for (size_t i = 0; i < fixed_.size(); ++i) {
      const int64_t scaled = fixed_[i].apply(static_cast<int32_t>(int64_t{values[i]} + step_.bias[i]));
      values[i] = static_cast<int32_t>(std::clamp<int64_t>(scaled + step_.zero, step_.low, step_.high));
    }
  }

 private:
  Rescale step_;
  std::vector<float> multipliers_;
  std::vector<float> offsets_;
  std::vector<FixedPoint> fixed_;
};

int32_t divide_half_to_even(int64_t sum, int64_t count) {
  int64_t quotient = sum / count;
  const int64_t twice_rest = 2 * std::abs(sum % count);
  if (twice_rest > count || (twice_rest == count && quotient % 2 != 0)) quotient += sum < 0 ? -1 : 1;
  return static_cast<int32_t>(quotient);
}

/// Holds pixels until a window is complete, and then passes its result on.
class Pooler {
 public:
  Pooler(Pool step, int64_t channels, Sink next)
      : step_(std::move(step)),
        reach_(reach_of(step_.window, step_.outputs)),
        held_(channels, Element::kInt32),
        sources_(step_.window.taps()),
        result_(channels),
        sums_(channels),
        next_(std::move(next)) {}

  void operator()(int32_t* values, int64_t pixel) {
    // The last pixels of a frame may come after its last window, and no window reads them.
    if (pixel < frame_start_) return;
    held_.hold({std::min(pixel, frame_start_ + reach_.oldest[window_]), pixel + 1});
    store_lanes(held_.at(pixel), values, std::ssize(result_), Element::kInt32);
    while (frame_start_ + reach_.needed[window_] <= pixel + 1) {
      const int64_t output = step_.outputs.member(window_);
      step_.window.sources(output, sources_.data());
      switch (step_.kind) {
        case PoolKind::kMax:
        case PoolKind::kPick: take_greatest(); break;
        case PoolKind::kBlend: blend(output); break;
        case PoolKind::kRealAverage: take_real_mean(); break;
        default: take_mean(output);
      }
      next_(result_.data(), output_start_ + output);
      if (++window_ == std::ssize(reach_.needed)) {
        window_ = 0;
        frame_start_ += step_.window.input_pixels();
        output_start_ += step_.window.output_pixels();
      }
    }
  }

 private:
  const int32_t* held(int64_t pixel) const {
    return reinterpret_cast<const int32_t*>(held_.at(frame_start_ + pixel));
  }

  void take_greatest() {
    bool any = false;
    for (const int64_t pixel : sources_) {
      if (pixel == kPadding) continue;
      if (any) {
        lanes::maximum(result_.data(), held(pixel), std::ssize(result_));
      } else {
        std::copy_n(held(pixel), result_.size(), result_.begin());
      }
      any = true;
    }
    if (!any) std::ranges::fill(result_, step_.fill);
  }

  void take_mean(int64_t output) {
    std::ranges::fill(sums_, 0);
    for (const int64_t pixel : sources_) {
      if (pixel != kPadding)
        std::transform(sums_.begin(), sums_.end(), held(pixel), sums_.begin(), std::plus<>());
    }
    const Window& window = step_.window;
    const bool padded = step_.kind == PoolKind::kAverageWithPadding;
    const auto [plane, row, column] = window.place_of(output);
    const int64_t count = window.z.counted_taps(plane, padded) * window.y.counted_taps(row, padded) *
                          window.x.counted_taps(column, padded);
    for (size_t i = 0; i < sums_.size(); ++i)
      result_[i] = count == 0 ? step_.fill : divide_half_to_even(sums_[i], count);
  }

  /// Its windows have no padding.
  void take_real_mean() {
    for (size_t i = 0; i < result_.size(); ++i) {
      float sum = 0;
      for (const int64_t pixel : sources_)
        sum += pixel == kPadding ? 0 : std::bit_cast<float>(held(pixel)[i]);
      result_[i] = std::bit_cast<int32_t>(sum / static_cast<float>(sources_.size()));
    }
  }

  void blend(int64_t output) {
    std::ranges::fill(sums_, 0);
    const std::array<int64_t, 3> place = step_.window.place_of(output);
    const auto weights = [&](size_t axis) {
      const int64_t taps = step_.window.axes().at(axis)->kernel;
      return std::span(step_.weights[axis]).subspan(place.at(axis) * taps, taps);
    };
    auto source = sources_.begin();
    for (const int64_t by_plane : weights(0)) {
      for (const int64_t by_row : weights(1)) {
        for (const int64_t by_column : weights(2))
          add_share(*source++, divide_half_to_even(by_plane * by_row * by_column, 2 * kBlendOne));
      }
    }
    for (size_t i = 0; i < sums_.size(); ++i)
      result_[i] = divide_half_to_even(sums_[i], kBlendOne * kBlendOne / 2);
  }

  void add_share(int64_t pixel, int64_t share) {
    if (pixel == kPadding) return;
    const int32_t* lanes = held(pixel);
    for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += lanes[i] * share;
  }

  Pool step_;
  WindowReach reach_;
  PixelRing held_;
  std::vector<int64_t> sources_;
  std::vector<int32_t> result_;
  std::vector<int64_t> sums_;
  Sink next_;
  int64_t frame_start_ = 0;
  int64_t window_ = 0;
  int64_t output_start_ = 0;
};

/// Puts one step in front of `next`.
struct Prepend {
  int64_t channels;
  Requant requant;
  const std::vector<const PixelRing*>& sides;
  Sink next;

  Sink operator()(const Rescale& step) {
    return [rescaler = Rescaler(step, requant), next = std::move(next)](int32_t* values, int64_t pixel) {
      rescaler.apply(values);
      next(values, pixel);
    };
  }

  Sink operator()(const Leaky& step) {
    return [rescaler = Rescaler::scaling(step.slopes, 0, requant), sloped = std::vector<int32_t>(channels),
            next = std::move(next)](int32_t* values, int64_t pixel) mutable {
      std::copy_n(values, sloped.size(), sloped.begin());
      rescaler.apply(sloped.data());
      for (size_t i = 0; i < sloped.size(); ++i) values[i] = values[i] < 0 ? sloped[i] : values[i];
      next(values, pixel);
    };
  }

  Sink operator()(const AddSide& step) {
    return [rescaler =
                Rescaler::scaling(std::vector<double>(channels, step.multiplier), step.read.zero, requant),
            side = sides[step.read.side], repeat = step.read.repeat, other = std::vector<int32_t>(channels),
            next = std::move(next)](int32_t* values, int64_t pixel) mutable {
      side->read_lanes(pixel / repeat, other.data());
      rescaler.apply(other.data());
      lanes::add(values, other.data(), std::ssize(other));
      next(values, pixel);
    };
  }

  Sink operator()(const MultiplySide& step) {
    return [side = sides[step.read.side], read = step.read, other = std::vector<int32_t>(channels),
            next = std::move(next)](int32_t* values, int64_t pixel) mutable {
      side->read_lanes(pixel / read.repeat, other.data());
      const int64_t zero = read.zero;
      for (size_t i = 0; i < other.size(); ++i)
        values[i] = static_cast<int32_t>(values[i] * (other[i] - zero));
      next(values, pixel);
    };
  }

  Sink operator()(const Lookup& step) {
    const int64_t stride = std::ssize(step.entries) > step.size ? step.size : 0;
    return [entries = step.entries, size = step.size, stride, count = channels, next = std::move(next)](
               int32_t* values, int64_t pixel) {
      for (int64_t i = 0; i < count; ++i)
        values[i] = entries[i * stride + ((values[i] + size / 2) & (size - 1))];
      next(values, pixel);
    };
  }

  Sink operator()(const Softmax& step) {
    return [table = step.exponentials, is_fine = step.is_fine, count = channels, next = std::move(next)](
               int32_t* values, int64_t pixel) {
      const int64_t greatest = *std::max_element(values, values + count);
      int64_t sum = 0;
      for (int64_t i = 0; i < count; ++i)
        sum += values[i] = table[std::min(greatest - values[i], kTableSize - 1)];
      for (int64_t i = 0; i < count; ++i)
        values[i] = is_fine ? divide_half_to_even(int64_t{values[i]} * Softmax::kFineOne, sum)
                            : std::min(divide_half_to_even(int64_t{values[i]} * 256, sum), 255) - 128;
      next(values, pixel);
    };
  }

  Sink operator()(const RealStep& step) {
    const PixelRing* side = step.reads_side() ? sides[step.read.side] : nullptr;
    return [step, side, other = std::vector<int32_t>(side != nullptr ? side->channels() : 0),
            count = channels, next = std::move(next)](int32_t* values, int64_t pixel) mutable {
      if (side != nullptr) side->read_lanes(pixel / step.read.repeat, other.data());
      apply_real_step(step, {values, values + count}, other.data());
      next(values, pixel);
    };
  }

  Sink operator()(const Pool& step) { return Pooler(step, channels, std::move(next)); }
};

}  // namespace

VectorPipeline::VectorPipeline(const std::vector<Step>& steps, int64_t channels, Requant requant,
                               const std::vector<const PixelRing*>& sides, Sink out)
    : first_(std::move(out)) {
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    first_ = std::visit(Prepend{channels, requant, sides, std::move(first_)}, *step);
  }
}

}  // namespace tilecast
