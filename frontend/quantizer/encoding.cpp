#include "frontend/quantizer/encoding.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// Products and ratios of two scales must stay within float32.
constexpr double kLeastScale = 1e-18;

float usable_scale(double scale, bool power_of_two) {
  scale = scale > 0 ? std::max(scale, kLeastScale) : 1;
  int exponent = 0;
  if (power_of_two && std::frexp(scale, &exponent) != 0.5) scale = std::ldexp(1, exponent);
  return static_cast<float>(scale);
}

Quantization on_codes(CodeRange codes) {
  Quantization grid{.storage = codes.high > INT8_MAX || codes.low == 0 ? DType::kUint8 : DType::kInt8,
                    .scales = {},
                    .zero_points = {}};
  if (codes != grid.codes()) grid.narrow = codes;
  return grid;
}

float squared_error(const std::vector<float>& weights, float scale, float top) {
  float sum = 0;
  for (const float weight : weights) {
    const float error = weight - scale * round_half_even(std::min(top, std::max(-top, weight / scale)));
    sum += error * error;
  }
  return sum;
}

float weight_scale(const std::vector<float>& weights, const Encoding& encoding, float top, double least) {
  constexpr int kTries = 40;
  float peak = 0;
  for (const float weight : weights) peak = std::max(peak, std::abs(weight));
  float best = 0;
  float best_error = HUGE_VALF;
  for (int kept = kTries; kept >= (encoding.least_error ? kTries / 5 : kTries); --kept) {
    const float scale =
        usable_scale(std::max(least, double{peak} / top * kept / kTries), encoding.power_of_two);
    const float error = encoding.least_error ? squared_error(weights, scale, top) : 0;
    if (best > 0 && !(error < best_error)) continue;
    best = scale;
    best_error = error;
  }
  return best;
}

}  // namespace

Method method_named(const std::string& name) {
  const std::vector<std::string> names(kMethodNames.begin(), kMethodNames.end());
  const auto found = std::ranges::find(names, lower_case(name));
  require(found != names.end(), "--method is '{}', but must be {}", name, join(names, " or "));
  return static_cast<Method>(found - names.begin());
}

Quantization checked_grid(CodeRange codes, const std::vector<double>& scales,
                          const std::vector<double>& zero_points) {
  require(
      codes.low < codes.high && codes.low >= INT8_MIN && codes.high <= (codes.low < 0 ? INT8_MAX : UINT8_MAX),
      "codes from {} to {} do not fit in 8 bits", codes.low, codes.high);
  require(!scales.empty() && (zero_points.size() == 1 || zero_points.size() == scales.size()),
          "there are {} scales but {} zero points", scales.size(), zero_points.size());
  Quantization grid = on_codes(codes);
  for (size_t i = 0; i < scales.size(); ++i) {
    const double zero = zero_points[i % zero_points.size()];
    if (!(scales[i] >= 1e-30 && scales[i] <= 1e30))
      throw ScaleError(fmt::format("its scale is {}, but must be from 1e-30 to 1e30", scales[i]));
    require(zero == std::floor(zero) && zero >= codes.low && zero <= codes.high,
            "its zero point is {}, but must be a code from {} to {}", zero, codes.low, codes.high);
    grid.scales.push_back(static_cast<float>(scales[i]));
    grid.zero_points.push_back(static_cast<int32_t>(zero));
  }
  return grid;
}

Interval interval_of(const Quantization& grid) {
  const auto real = [&](int32_t code) {
    return static_cast<float>(code - grid.zero_points[0]) * grid.scales[0];
  };
  return {real(grid.codes().low), real(grid.codes().high)};
}

Quantization activation_grid(const Encoding& encoding) {
  if (encoding.grid) return *encoding.grid;
  const CodeRange codes = CodeRange::of(encoding.bits.value_or(8), true);
  const Interval interval = encoding.interval.value_or(Interval());
  const double low = std::min(0.0F, interval.low);
  const double high = std::max(0.0F, interval.high);
  const float scale = usable_scale(
      encoding.symmetric ? std::max(-low, high) / codes.high : (high - low) / (codes.high - codes.low),
      encoding.power_of_two);
  Quantization grid = on_codes(codes);
  grid.scales = {scale};
  grid.zero_points = {encoding.symmetric
                          ? 0
                          : std::min(codes.high, codes.low + static_cast<int32_t>(std::lrint(-low / scale)))};
  return grid;
}

Quantization weight_grid(const Encoding& encoding, const Tensor& weights, int64_t axis,
                         const std::vector<double>& least_scales) {
  const AroundAxis around =
      encoding.per_channel ? AroundAxis(weights.shape(), axis) : AroundAxis({1, weights.count()}, 0);
  const int32_t top = CodeRange::of(encoding.bits.value_or(8), true).high;
  Quantization grid = on_codes(top == INT8_MAX ? CodeRange() : CodeRange{-top, top});
  if (around.size > 1) grid.axis = axis;
  std::vector<float> channel;
  for (int64_t index = 0; index < around.size; ++index) {
    channel.clear();
    for (int64_t outer = 0; outer < around.outer; ++outer) {
      const float* first = weights.data<float>() + around.offset(outer, index, 0);
      channel.insert(channel.end(), first, first + around.inner);
    }
    double least = 0;
    for (size_t column = index; column < least_scales.size(); column += around.size)
      least = std::max(least, least_scales[column]);
    grid.scales.push_back(weight_scale(channel, encoding, static_cast<float>(top), least));
    grid.zero_points.push_back(0);
  }
  return grid;
}

}  // namespace tilecast
