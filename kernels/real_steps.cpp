#include "kernels/real_steps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <vector>

namespace tilecast {
namespace {

/// NaN becomes `low`.
float held_within(float x, float low, float high) { return x > low ? (x < high ? x : high) : low; }

/// For x of 0 or less, to 3 parts in a million: a power of two, times the Taylor series of the rest.
float decay(float x) {
  constexpr float kLeast = -87;
  const float power = round_half_even(held_within(x, kLeast, 0) * std::numbers::log2e_v<float>);
  const float rest = held_within(x, kLeast, 0) - power * std::numbers::ln2_v<float>;
  const float series = 1 + rest * (1 + rest * (0.5F + rest * (1.0F / 6 + rest * (1.0F / 24 + rest / 120))));
  return x > kLeast ? series * std::bit_cast<float>((static_cast<int32_t>(power) + 127) << 23) : 0;
}

void normalize_row(std::span<float> row, float epsilon, bool centres) {
  const auto count = static_cast<float>(row.size());
  if (centres) {
    float sum = 0;
    for (const float x : row) sum += x;
    for (float& x : row) x -= sum / count;
  }
  float squares = 0;
  for (const float x : row) squares += x * x;
  const float factor = 1 / std::sqrt(squares / count + epsilon);
  for (float& x : row) x *= factor;
}

void round_token(const RealStep& step, std::span<const float> reals, std::span<int32_t> lanes) {
  auto bits = std::bit_cast<uint32_t>(round_row(reals.first(step.width), step.codes.high, lanes.data()));
  for (int32_t& lane : lanes.subspan(step.width)) {
    lane = step.codes.low + static_cast<int32_t>(bits & ((1U << step.codes.bits()) - 1));
    bits >>= step.codes.bits();
  }
}

void combine_side(const RealStep& step, std::span<float> reals, const int32_t* side) {
  for (size_t i = 0; i < reals.size(); ++i) {
    const float other =
        step.factor * (step.side_has_codes ? static_cast<float>(int64_t{side[i]} - step.read.zero)
                                           : std::bit_cast<float>(side[i]));
    reals[i] = step.kind == RealKind::kAdd ? reals[i] + other : reals[i] * other;
  }
}

}  // namespace

float curve_at(std::span<const float> knots, float x) {
  constexpr auto kReach = static_cast<float>(kCurveReach);
  const float inside = held_within(x, -kReach, kReach);
  // Counted from the middle, so that a small x keeps its bits.
  const float place = inside * kKnotsPerUnit;
  const auto near = static_cast<int64_t>(place);
  const int64_t far = std::clamp<int64_t>(near + (place < 0 ? -1 : 1), -kCurveKnots / 2, kCurveKnots / 2);
  const float* middle = &knots[kCurveKnots / 2];
  const float along =
      middle[near] + (middle[far] - middle[near]) * std::abs(place - static_cast<float>(near));
  return along + (x - inside) * knots[kCurveKnots + (x < 0 ? 0 : 1)];
}

void softmax_of(std::span<float> row) {
  float greatest = -INFINITY;
  for (const float x : row) greatest = std::max(greatest, x);
  for (float& x : row) x = decay(x - greatest);
  float sum = 0;
  for (const float x : row) sum += x;
  for (float& x : row) x /= std::max(sum, 1.0F);
}

float round_row(std::span<const float> row, int32_t most, int32_t* codes) {
  // Sizes are in the order of their bits.
  int32_t peak = 0;
  for (const float x : row) peak = std::max(peak, std::bit_cast<int32_t>(x) & INT32_MAX);
  const auto limit = static_cast<float>(most);
  const float scale = std::max(std::bit_cast<float>(peak) / limit, kLeastTokenScale);
  for (size_t i = 0; i < row.size(); ++i)
    codes[i] = static_cast<int32_t>(round_half_even(held_within(row[i] / scale, -limit, limit)));
  return scale;
}

float token_scale(const int32_t* lanes, CodeRange codes) {
  uint32_t bits = 0;
  for (int64_t lane = scale_lanes(codes); lane-- > 0;)
    bits = bits << codes.bits() | (static_cast<uint32_t>(lanes[lane]) - codes.low);
  return std::bit_cast<float>(bits);
}

void apply_real_step(const RealStep& step, std::span<int32_t> lanes, const int32_t* side) {
  thread_local std::vector<float> held;
  held.resize(std::max(held.size(), lanes.size()));
  const std::span<float> reals(held.data(), lanes.size());
  std::memcpy(reals.data(), lanes.data(), lanes.size_bytes());
  switch (step.kind) {
    case RealKind::kFromCodes:
      for (size_t i = 0; i < reals.size(); ++i)
        reals[i] = static_cast<float>(int64_t{lanes[i]} + step.bias[i]);
      [[fallthrough]];
    case RealKind::kAffine:
      for (size_t i = 0; i < reals.size(); ++i) reals[i] = reals[i] * step.scales[i] + step.offsets[i];
      break;
    case RealKind::kToCodes:
      for (size_t i = 0; i < reals.size(); ++i)
        lanes[i] = step.zero + static_cast<int32_t>(round_half_even(held_within(
                                   reals[i] / step.factor, static_cast<float>(step.codes.low - step.zero),
                                   static_cast<float>(step.codes.high - step.zero))));
      return;
    case RealKind::kAdd:
    case RealKind::kMultiply: combine_side(step, reals, side); break;
    case RealKind::kTokenScale:
      for (const float scale = token_scale(side, step.codes); float& x : reals) x *= scale;
      break;
    case RealKind::kCurve:
      for (float& x : reals) x = curve_at(step.knots, x);
      break;
    case RealKind::kNormalize:
    case RealKind::kStandardize:
      for (int64_t at = 0; at + step.width <= std::ssize(reals); at += step.width)
        normalize_row(reals.subspan(at, step.width), step.epsilon, step.kind == RealKind::kStandardize);
      break;
    case RealKind::kSoftmax:
      for (int64_t at = 0; at + step.width <= std::ssize(reals); at += step.width)
        softmax_of(reals.subspan(at, step.width));
      break;
    case RealKind::kRoundToken: return round_token(step, reals, lanes);
  }
  std::memcpy(lanes.data(), reals.data(), lanes.size_bytes());
}

}  // namespace tilecast
