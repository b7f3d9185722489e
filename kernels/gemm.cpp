#include "kernels/gemm.hpp"

#include <algorithm>
#include <type_traits>

namespace tilecast {
namespace {

/// A patch of c that is small enough to stay in registers.
template <class T, int Rows, int Columns>
void patch(GemmSize size, const T* a, const T* b, T* c) {
  using Sum =
      typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
  Sum sums[Rows][Columns] = {};
  for (int64_t k = 0; k < size.depth; ++k) {
    for (int row = 0; row < Rows; ++row) {
      const auto factor = static_cast<Sum>(a[row * size.depth + k]);
#pragma omp simd
      for (int column = 0; column < Columns; ++column) {
        sums[row][column] += factor * static_cast<Sum>(b[k * size.columns + column]);
      }
    }
  }
  for (int row = 0; row < Rows; ++row) std::copy_n(sums[row], Columns, c + row * size.columns);
}

template <class T, int Columns>
void strip(GemmSize size, const T* a, const T* b, T* c) {
  constexpr int kRows = 4;
  int64_t row = 0;
  for (; row + kRows <= size.rows; row += kRows)
    patch<T, kRows, Columns>(size, a + row * size.depth, b, c + row * size.columns);
  for (; row < size.rows; ++row) patch<T, 1, Columns>(size, a + row * size.depth, b, c + row * size.columns);
}

/// As many columns as fill wider vectors, where the CPU has those. Gives how many it did.
#if defined(__x86_64__) && !defined(__clang__)
__attribute__((target_clones("arch=x86-64-v3", "default")))
#endif
__attribute__((flatten)) int64_t
wide_strips(GemmSize size, const float* a, const float* b, float* c) {
  constexpr int kColumns = 16;
  int64_t column = 0;
  for (; column + kColumns <= size.columns; column += kColumns)
    strip<float, kColumns>(size, a, b + column, c + column);
  return column;
}

}  // namespace

template <class T>
void gemm(GemmSize size, const T* a, const T* b, T* c) {
  constexpr int kColumns = 8;
  int64_t column = 0;
  if constexpr (std::is_same_v<T, float>) column = wide_strips(size, a, b, c);
  for (; column + kColumns <= size.columns; column += kColumns)
    strip<T, kColumns>(size, a, b + column, c + column);
  for (; column < size.columns; ++column) strip<T, 1>(size, a, b + column, c + column);
}

template void gemm(GemmSize, const float*, const float*, float*);
template void gemm(GemmSize, const double*, const double*, double*);
template void gemm(GemmSize, const int64_t*, const int64_t*, int64_t*);

}  // namespace tilecast
