// vpdpbusd multiplies unsigned by signed bytes and does not saturate. Inputs are raised by 128 to make them
// unsigned, and each sum starts at -128 times its column's weights to make up for that.
#include "kernels/product.hpp"

#if defined(__x86_64__)

#include <cpuid.h>
#include <immintrin.h>

#include <cstring>

namespace tilecast {
namespace {

constexpr int64_t kBlock = PackedWeights::kBlock;

int32_t quad_at(const int8_t* inputs, int64_t quad) {
  int32_t bytes = 0;
  std::memcpy(&bytes, inputs + quad * PackedWeights::kQuad, sizeof(bytes));
  return bytes;
}

// NOLINTBEGIN(portability-simd-intrinsics): Highway 1.0 has no int8 dot product
struct Avx512 {
  static constexpr int kMostWindows = 4;
  static constexpr int kMostBlocks = 4;

  template <int Windows, int Blocks>
  __attribute__((target("avx512f,avx512vnni"))) static void patch(const PackedWeights& weights, int64_t block,
                                                                  const int8_t* inputs, int32_t* out) {
    __m512i sums[Windows][Blocks];
    for (int b = 0; b < Blocks; ++b) {
      const __m512i totals = _mm512_loadu_si512(weights.column_sums() + (block + b) * kBlock);
      for (int w = 0; w < Windows; ++w) sums[w][b] = _mm512_mullo_epi32(totals, _mm512_set1_epi32(-128));
    }
    const int64_t quads = weights.quads();
    const PackedWeights::Cell* cells = weights.block(block);
    for (int64_t quad = 0; quad < quads; ++quad) {
#pragma GCC unroll 4
      for (int w = 0; w < Windows; ++w) {
        const __m512i x = _mm512_set1_epi32(quad_at(inputs, w * quads + quad));
#pragma GCC unroll 4
        for (int b = 0; b < Blocks; ++b) {
          sums[w][b] = _mm512_dpbusd_epi32(sums[w][b], x, _mm512_load_si512(cells + b * quads + quad));
        }
      }
    }
#pragma GCC unroll 4
    for (int w = 0; w < Windows; ++w) {
#pragma GCC unroll 4
      for (int b = 0; b < Blocks; ++b)
        _mm512_storeu_si512(out + w * weights.padded_columns() + b * kBlock, sums[w][b]);
    }
  }
};

struct Avx256 {
  static constexpr int kMostWindows = 2;
  static constexpr int kMostBlocks = 2;

  template <int Windows, int Blocks>
  __attribute__((target("avx2,avxvnni"))) static void patch(const PackedWeights& weights, int64_t block,
                                                            const int8_t* inputs, int32_t* out) {
    constexpr int kHalves = 2 * Blocks;
    __m256i sums[Windows][kHalves];
    for (int h = 0; h < kHalves; ++h) {
      const auto* totals = reinterpret_cast<const __m256i*>(weights.column_sums() + block * kBlock) + h;
      for (int w = 0; w < Windows; ++w)
        sums[w][h] = _mm256_mullo_epi32(_mm256_loadu_si256(totals), _mm256_set1_epi32(-128));
    }
    const int64_t quads = weights.quads();
    const PackedWeights::Cell* cells = weights.block(block);
    for (int64_t quad = 0; quad < quads; ++quad) {
#pragma GCC unroll 4
      for (int w = 0; w < Windows; ++w) {
        const __m256i x = _mm256_set1_epi32(quad_at(inputs, w * quads + quad));
#pragma GCC unroll 4
        for (int h = 0; h < kHalves; ++h) {
          const auto* cell = reinterpret_cast<const __m256i*>(cells + h / 2 * quads + quad);
          sums[w][h] = _mm256_dpbusd_avx_epi32(sums[w][h], x, _mm256_load_si256(cell + h % 2));
        }
      }
    }
#pragma GCC unroll 4
    for (int w = 0; w < Windows; ++w) {
      auto* row = reinterpret_cast<__m256i*>(out + w * weights.padded_columns());
#pragma GCC unroll 4
      for (int h = 0; h < kHalves; ++h) _mm256_storeu_si256(row + h, sums[w][h]);
    }
  }
};
// NOLINTEND(portability-simd-intrinsics)

/// All windows against a few blocks, which stay in cache meanwhile.
template <class Isa, int Windows, int Blocks>
void sweep_windows(const PackedWeights& weights, int64_t block, const int8_t* inputs, int64_t count,
                   int32_t* out) {
  for (; count >= Windows; count -= Windows) {
    Isa::template patch<Windows, Blocks>(weights, block, inputs, out);
    inputs += Windows * weights.padded_rows();
    out += Windows * weights.padded_columns();
  }
  if constexpr (Windows > 1) sweep_windows<Isa, Windows - 1, Blocks>(weights, block, inputs, count, out);
}

template <class Isa, int Blocks>
void sweep_blocks(const PackedWeights& weights, int64_t block, const int8_t* inputs, int64_t count,
                  int32_t* sums) {
  for (; block + Blocks <= weights.blocks(); block += Blocks) {
    sweep_windows<Isa, Isa::kMostWindows, Blocks>(weights, block, inputs, count, sums + block * kBlock);
  }
  if constexpr (Blocks > 1) sweep_blocks<Isa, Blocks - 1>(weights, block, inputs, count, sums);
}

template <class Isa>
void multiply(const PackedWeights& weights, int8_t* inputs, int64_t count, int32_t* sums) {
  const int64_t bytes = count * weights.padded_rows();
  for (int64_t i = 0; i < bytes; ++i) inputs[i] = static_cast<int8_t>(inputs[i] ^ 0x80);
  sweep_blocks<Isa, Isa::kMostBlocks>(weights, 0, inputs, count, sums);
}

/// Clang 14's __builtin_cpu_supports does not know AVX-VNNI: CPUID leaf 7, subleaf 1, EAX bit 4.
bool has_avx_vnni() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __builtin_cpu_supports("avx2") && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 &&
         (eax & 0x10U) != 0;
}

}  // namespace

void add_vnni_kernels(std::vector<ProductKernel>& kernels) {
  if (__builtin_cpu_supports("avx512vnni")) kernels.push_back({"avx512-vnni", multiply<Avx512>});
  if (has_avx_vnni()) kernels.push_back({"avx-vnni", multiply<Avx256>});
}

}  // namespace tilecast

#else

void tilecast::add_vnni_kernels(std::vector<ProductKernel>& /*kernels*/) {}

#endif
