// Widens to int16 before multiplying, because the byte products of AVX2 and SSE saturate. Winograd's inner
// product (IEEE Trans. Computers, 1968) then halves the multiplications, for which a CPU has fewest ports:
// x0 w0 + x1 w1 = (x0 + w1) (x1 + w0) - x0 x1 - w0 w1. Sums may wrap on the way, but end exact.
#include <algorithm>
#include <array>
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
using Bytes = hn::Repartition<int8_t, Shorts>;
constexpr int64_t kVectors = sizeof(PackedWeights::Cell) / (2 * kLanes);
/// With their weights and inputs, the sums of so many windows fill the 16 registers of AVX2.
constexpr int64_t kMostWindows = 4;

/// Windows, with the two bytes of each pair of rows apart.
struct SplitWindows {
  const int16_t* firsts;
  const int16_t* seconds;
};

hn::Vec<Shorts> repeat_two(const int16_t* shorts) {
  int32_t two = 0;
  std::memcpy(&two, shorts, sizeof(two));
  return hn::BitCast(Shorts(), hn::Set(Ints(), two));
}

/// One block for a few windows.
template <int Windows>
void patch(const PackedWeights& weights, int64_t block, const SplitWindows& inputs, int32_t* out) {
  hn::Vec<Ints> sums[Windows][kVectors];
  hn::Vec<Ints> spare[Windows][kVectors];
  for (int w = 0; w < Windows; ++w) {
    for (int v = 0; v < kVectors; ++v) sums[w][v] = spare[w][v] = hn::Zero(Ints());
  }
  const int64_t quads = weights.quads();
  const PackedWeights::Cell* cells = weights.block(block);
  for (int64_t quad = 0; quad < quads; ++quad) {
    hn::Vec<Shorts> firsts[kVectors];
    hn::Vec<Shorts> seconds[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const auto pairs = hn::BitCast(Shorts(), hn::Load(Bytes(), cells[quad].weights + 2 * v * kLanes));
      firsts[v] = hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs));
      seconds[v] = hn::ShiftRight<8>(pairs);
    }
#pragma GCC unroll 4
    for (int w = 0; w < Windows; ++w) {
      const auto first = repeat_two(inputs.firsts + 2 * (w * quads + quad));
      const auto second = repeat_two(inputs.seconds + 2 * (w * quads + quad));
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        sums[w][v] = hn::ReorderWidenMulAccumulate(Ints(), hn::Add(firsts[v], second),
                                                   hn::Add(seconds[v], first), sums[w][v], spare[w][v]);
      }
    }
  }
  const int64_t width = weights.padded_columns();
#pragma GCC unroll 4
  for (int w = 0; w < Windows; ++w) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v)
      hn::StoreU(hn::RearrangeToOddPlusEven(sums[w][v], spare[w][v]), Ints(),
                 out + w * width + v * kLanes / 2);
  }
}

/// Gives the sum of first times second.
int32_t split(const int8_t* HWY_RESTRICT inputs, int64_t pairs, int16_t* HWY_RESTRICT firsts,
              int16_t* HWY_RESTRICT seconds) {
  uint32_t products = 0;
  for (int64_t pair = 0; pair < pairs; ++pair) {
    int16_t both = 0;
    std::memcpy(&both, inputs + 2 * pair, sizeof(both));
    firsts[pair] = static_cast<int16_t>(static_cast<int16_t>(both << 8) >> 8);
    seconds[pair] = static_cast<int16_t>(both >> 8);
    products += static_cast<uint32_t>(firsts[pair] * seconds[pair]);
  }
  return static_cast<int32_t>(products);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature of every kernel
void multiply(const PackedWeights& weights, int8_t* inputs, int64_t count, int32_t* sums) {
  thread_local std::vector<int16_t> halves;
  thread_local std::vector<int32_t> products;
  const int64_t pairs = weights.padded_rows() / 2;
  const int64_t width = weights.padded_columns();
  halves.resize(std::max(std::ssize(halves), 2 * count * pairs));
  products.resize(std::max(std::ssize(products), count));
  int16_t* const firsts = halves.data();
  int16_t* const seconds = firsts + count * pairs;
  for (int64_t w = 0; w < count; ++w)
    products[w] = split(inputs + 2 * w * pairs, pairs, firsts + w * pairs, seconds + w * pairs);
  static constexpr std::array kPatches = {patch<1>, patch<2>, patch<3>, patch<4>};
  for (int64_t block = 0; block < weights.blocks(); ++block) {
    for (int64_t w = 0; w < count; w += kMostWindows) {
      kPatches[std::min(kMostWindows, count - w) - 1](weights, block,
                                                      {firsts + w * pairs, seconds + w * pairs},
                                                      sums + w * width + block * PackedWeights::kBlock);
    }
  }
  for (int64_t w = 0; w < count; ++w) {
    const auto of_inputs = hn::Set(Ints(), products[w]);
    for (int64_t column = 0; column < width; column += kLanes / 2) {
      int32_t* const at = sums + w * width + column;
      const auto extra = hn::Add(of_inputs, hn::LoadU(Ints(), weights.pair_products() + column));
      hn::StoreU(hn::Sub(hn::LoadU(Ints(), at), extra), Ints(), at);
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
