#include "kernels/lanes.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/lanes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilecast::lanes::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void rescale_loop(int32_t* lanes, int64_t count, const FloatRescale& by) {
  const hn::ScalableTag<int32_t> ints;
  const hn::ScalableTag<float> floats;
  const auto width = static_cast<int64_t>(hn::Lanes(ints));
  const auto low = hn::Set(floats, static_cast<float>(by.low - by.zero));
  const auto high = hn::Set(floats, static_cast<float>(by.high - by.zero));
  const auto zero = hn::Set(ints, by.zero);
  int64_t i = 0;
  for (; i + width <= count; i += width) {
    const auto x = hn::ConvertTo(floats, hn::Add(hn::LoadU(ints, lanes + i), hn::LoadU(ints, by.bias + i)));
    const auto y =
        hn::Add(hn::Mul(x, hn::LoadU(floats, by.multipliers + i)), hn::LoadU(floats, by.offsets + i));
    hn::StoreU(hn::Add(hn::NearestInt(hn::Min(hn::Max(y, low), high)), zero), ints, lanes + i);
  }
  if (i < count) {
    rescale_portable(lanes + i, count - i,
                     {by.bias + i, by.multipliers + i, by.offsets + i, by.zero, by.low, by.high});
  }
}

// The compiler vectorizes these for each target. Sums wrap, as they do in hardware.
void add_loop(int32_t* HWY_RESTRICT lanes, const int32_t* HWY_RESTRICT other, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    lanes[i] = static_cast<int32_t>(static_cast<uint32_t>(lanes[i]) + static_cast<uint32_t>(other[i]));
  }
}

void maximum_loop(int32_t* HWY_RESTRICT lanes, const int32_t* HWY_RESTRICT other, int64_t count) {
  for (int64_t i = 0; i < count; ++i) lanes[i] = std::max(lanes[i], other[i]);
}

void add_products_loop(int32_t* HWY_RESTRICT lanes, const int8_t* HWY_RESTRICT x,
                       const int16_t* HWY_RESTRICT weights, int64_t count) {
  for (int64_t i = 0; i < count; ++i) lanes[i] += x[i] * weights[i];
}

void widen_loop(int32_t* HWY_RESTRICT lanes, const int8_t* HWY_RESTRICT codes, int64_t count) {
  std::copy_n(codes, count, lanes);
}

void narrow_loop(int8_t* HWY_RESTRICT codes, const int32_t* HWY_RESTRICT lanes, int64_t count) {
  for (int64_t i = 0; i < count; ++i) codes[i] = static_cast<int8_t>(lanes[i]);
}

}  // namespace tilecast::lanes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilecast::lanes {

HWY_EXPORT(rescale_loop);
HWY_EXPORT(add_loop);
HWY_EXPORT(maximum_loop);
HWY_EXPORT(add_products_loop);
HWY_EXPORT(widen_loop);
HWY_EXPORT(narrow_loop);

void rescale_portable(int32_t* lanes, int64_t count, const FloatRescale& by) {
  const auto low = static_cast<float>(by.low - by.zero);
  const auto high = static_cast<float>(by.high - by.zero);
  for (int64_t i = 0; i < count; ++i) {
    const auto x = static_cast<int32_t>(int64_t{lanes[i]} + by.bias[i]);
    const float y = static_cast<float>(x) * by.multipliers[i] + by.offsets[i];
    lanes[i] = static_cast<int32_t>(std::lrintf(std::clamp(y, low, high))) + by.zero;
  }
}

void rescale(int32_t* lanes, int64_t count, const FloatRescale& by) {
  HWY_DYNAMIC_DISPATCH(rescale_loop)(lanes, count, by);
}
void add(int32_t* lanes, const int32_t* other, int64_t count) {
  HWY_DYNAMIC_DISPATCH(add_loop)(lanes, other, count);
}
void maximum(int32_t* lanes, const int32_t* other, int64_t count) {
  HWY_DYNAMIC_DISPATCH(maximum_loop)(lanes, other, count);
}
void add_products(int32_t* lanes, const int8_t* x, const int16_t* weights, int64_t count) {
  HWY_DYNAMIC_DISPATCH(add_products_loop)(lanes, x, weights, count);
}
void widen(int32_t* lanes, const int8_t* codes, int64_t count) {
  HWY_DYNAMIC_DISPATCH(widen_loop)(lanes, codes, count);
}
void narrow(int8_t* codes, const int32_t* lanes, int64_t count) {
  HWY_DYNAMIC_DISPATCH(narrow_loop)(codes, lanes, count);
}

}  // namespace tilecast::lanes
#endif
