#pragma once

#include <cstdint>

namespace tilecast {

struct GemmSize {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

/// c[rows][columns] = a[rows][depth] x b[depth][columns], for the host. T is float, double or int64_t.
/// Each sum is taken in order of depth, so the result does not depend on the CPU.
template <class T>
void gemm(GemmSize size, const T* a, const T* b, T* c);

}  // namespace tilecast
