#include "ir/step.hpp"

#include <algorithm>
#include <array>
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
  if (const auto* real = std::get_if<RealStep>(&step); real != nullptr && real->reads_side())
    return &real->read;
  return nullptr;
}

bool has_softmax(const std::vector<Step>& steps) {
  return std::ranges::any_of(steps, [](const Step& step) { return std::holds_alternative<Softmax>(step); });
}

std::string_view RealStep::name() const {
  constexpr std::array<std::string_view, 11> kNames = {
      "from_codes", "to_codes", "real_affine", "real_add",     "real_multiply", "token_scale",
      "curve",      "rms_norm", "layer_norm",  "real_softmax", "round_token"};
  return kNames.at(static_cast<size_t>(kind));
}

bool spans_lanes(const std::vector<Step>& steps) {
  return has_softmax(steps) || std::ranges::any_of(steps, [](const Step& step) {
           const auto* real = std::get_if<RealStep>(&step);
           return real != nullptr && real->spans_lanes();
         });
}

int64_t added_lanes(const std::vector<Step>& steps) {
  const auto* last = steps.empty() ? nullptr : std::get_if<RealStep>(&steps.back());
  return last != nullptr && last->kind == RealKind::kRoundToken ? scale_lanes(last->codes) : 0;
}

std::optional<int64_t> scale_channels(const Step& step) {
  const auto* real = std::get_if<RealStep>(&step);
  if (real == nullptr || real->kind != RealKind::kTokenScale) return std::nullopt;
  return scale_lanes(real->codes);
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
