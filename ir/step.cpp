#include "ir/step.hpp"

#include <algorithm>
#include <cmath>

namespace tilecast {

double blend_gain(const std::vector<int32_t>& weights, int64_t taps) {
  int64_t most = 0;
  for (const Range output : pieces({0, std::ssize(weights)}, taps)) {
    int64_t sum = 0;
    for (int64_t tap = output.begin; tap < output.end; ++tap) sum += std::abs(int64_t{weights[tap]});
    most = std::max(most, sum);
  }
  return static_cast<double>(most) / kBlendOne;
}

const SideRead* side_read(const Step& step) {
  if (const auto* add = std::get_if<AddSide>(&step)) return &add->read;
  if (const auto* multiply = std::get_if<MultiplySide>(&step)) return &multiply->read;
  return nullptr;
}

bool has_softmax(const std::vector<Step>& steps) {
  return std::ranges::any_of(steps, [](const Step& step) { return std::holds_alternative<Softmax>(step); });
}

int64_t pixels_after(const std::vector<Step>& steps, int64_t pixels) {
  for (const Step& step : steps) {
    if (const auto* pool = std::get_if<Pool>(&step)) pixels = pool->window.output_pixels();
  }
  return pixels;
}

FixedPoint::FixedPoint(double multiplier, double offset) {
  // The largest shift that leaves a 31-bit mantissa and an addend below 2^61, so that no sum overflows.
  constexpr int kMostShift = 60;
  constexpr double kMostMantissa = 0x1p31 - 1;
  shift = kMostShift;
  if (multiplier != 0) shift = std::min(shift, 30 - std::ilogb(multiplier));
  if (offset != 0) shift = std::min(shift, kMostShift - std::ilogb(offset));
  shift = std::max(shift, 0);
  mantissa = static_cast<int32_t>(
      std::lrint(std::clamp(std::ldexp(multiplier, shift), -kMostMantissa, kMostMantissa)));
  addend = std::llrint(std::clamp(std::ldexp(offset, shift), -0x1p61, 0x1p61));
}

}  // namespace tilecast
