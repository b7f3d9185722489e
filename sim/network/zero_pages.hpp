#pragma once

#include <sys/mman.h>

#include <new>
#include <vector>

namespace tilecast::mesh {

/// Leaves a vector's items as the kernel gives them: all zero bytes, and taking no memory until they are
/// written.
template <class T>
struct ZeroPages {
  using value_type = T;

  static T* allocate(size_t count) {
    void* pages =
        mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
      throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr): the macro is the system's
    return static_cast<T*>(pages);
  }
  static void deallocate(T* items, size_t count) { munmap(items, count * sizeof(T)); }
  static void construct(T* /*item*/) {}
  bool operator==(const ZeroPages&) const = default;
};

/// Of a fixed size.
template <class T>
using SparseVector = std::vector<T, ZeroPages<T>>;

}  // namespace tilecast::mesh
