// Vectorized loops over int32 lanes, chosen at run time. Each gives the same bits on every CPU.
#pragma once

#include <cstdint>

namespace tilecast::lanes {

struct FloatRescale {
  const int32_t* bias;
  const float* multipliers;
  const float* offsets;
  int32_t zero;
  int32_t low;
  int32_t high;
};

/// lane = clamp(round(float(lane + bias) * multiplier + offset) + zero, low, high), half to even.
void rescale(int32_t* lanes, int64_t count, const FloatRescale& by);
/// The same in plain C++.
void rescale_portable(int32_t* lanes, int64_t count, const FloatRescale& by);

void add(int32_t* lanes, const int32_t* other, int64_t count);
void maximum(int32_t* lanes, const int32_t* other, int64_t count);
/// lane += x * weight, for a depthwise layer.
void add_products(int32_t* lanes, const int8_t* x, const int16_t* weights, int64_t count);
void widen(int32_t* lanes, const int8_t* codes, int64_t count);
void narrow(int8_t* codes, const int32_t* lanes, int64_t count);

}  // namespace tilecast::lanes
