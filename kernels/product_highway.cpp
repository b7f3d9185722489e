// Widens to int16 before multiplying, because the byte products of AVX2 and SSE saturate.
#include <cstring>

#include "kernels/product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product_highway.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilecast::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_HAVE_SCALABLE

void add_widening_kernel(std::vector<ProductKernel>& /*kernels*/) {}

#else

namespace hn = hwy::HWY_NAMESPACE;
using Shorts = hn::CappedTag<int16_t, 16>;
using Ints = hn::RepartitionToWide<Shorts>;
constexpr int64_t kLanes = hn::MaxLanes(Shorts());
constexpr int64_t kVectors = sizeof(PackedWeights::Cell) / kLanes;

/// One block for a few windows. A column's sum gathers in two neighbouring lanes.
template <int Windows>
void patch(const PackedWeights& weights, int64_t block, const int16_t* inputs, int32_t* out) {
  hn::Vec<Ints> sums[Windows][kVectors];
  hn::Vec<Ints> spare[Windows][kVectors];
  for (int w = 0; w < Windows; ++w) {
    for (int v = 0; v < kVectors; ++v) sums[w][v] = spare[w][v] = hn::Zero(Ints());
  }
  const int64_t quads = weights.quads();
  const PackedWeights::Cell* cells = weights.block(block);
  for (int64_t quad = 0; quad < quads; ++quad) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      const auto wide =
          hn::PromoteTo(Shorts(), hn::Load(hn::Rebind<int8_t, Shorts>(), cells[quad].weights + v * kLanes));
#pragma GCC unroll 4
      for (int w = 0; w < Windows; ++w) {
        int64_t four = 0;
        std::memcpy(&four, inputs + (w * quads + quad) * PackedWeights::kQuad, sizeof(four));
        const auto x = hn::BitCast(Shorts(), hn::Set(hn::Repartition<int64_t, Shorts>(), four));
        sums[w][v] = hn::ReorderWidenMulAccumulate(Ints(), wide, x, sums[w][v], spare[w][v]);
      }
    }
  }
#pragma GCC unroll 4
  for (int w = 0; w < Windows; ++w) {
    int32_t pairs[2 * PackedWeights::kBlock];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(hn::RearrangeToOddPlusEven(sums[w][v], spare[w][v]), Ints(), pairs + v * kLanes / 2);
    }
    for (int64_t column = 0; column < PackedWeights::kBlock; ++column) {
      out[w * weights.padded_columns() + column] = pairs[2 * column] + pairs[2 * column + 1];
    }
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature of every kernel
void multiply(const PackedWeights& weights, int8_t* inputs, int64_t count, int32_t* sums) {
  thread_local std::vector<int16_t> widened;
  widened.assign(inputs, inputs + count * weights.padded_rows());
  for (int64_t block = 0; block < weights.blocks(); ++block) {
    for (int64_t window = 0; window < count; window += 2) {
      const int16_t* in = widened.data() + window * weights.padded_rows();
      int32_t* out = sums + window * weights.padded_columns() + block * PackedWeights::kBlock;
      (window + 1 < count ? patch<2> : patch<1>)(weights, block, in, out);
    }
  }
}

void add_widening_kernel(std::vector<ProductKernel>& kernels) { kernels.push_back({"int16", multiply}); }

#endif

}  // namespace tilecast::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilecast {

HWY_EXPORT(add_widening_kernel);

void add_highway_kernel(std::vector<ProductKernel>& kernels) {
  HWY_DYNAMIC_DISPATCH(add_widening_kernel)(kernels);
}

}  // namespace tilecast
#endif
