#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilecast {

using Shape = std::vector<int64_t>;

inline constexpr int64_t kMaxElements = int64_t{1} << 30;
inline constexpr int64_t kMaxRank = 16;

/// Refuses a negative dimension and a shape past the limits above.
int64_t element_count(const Shape& shape);
/// The product of dimensions `first` up to but not including `end`.
int64_t extent(const Shape& shape, int64_t first, int64_t end);
/// "1x3x224x224", or "scalar".
std::string shape_text(const Shape& shape);

/// Row-major, in elements.
Shape strides_of(const Shape& shape);
/// NumPy's rule.
Shape broadcast(const Shape& a, const Shape& b);
/// Strides that read `shape` as if it were broadcast to `target`.
Shape broadcast_strides(const Shape& shape, const Shape& target);
/// Counts a negative axis from the back, and refuses one that is out of range.
int64_t resolve_axis(int64_t axis, int64_t rank);

/// A row-major shape as seen from one axis.
struct AroundAxis {
  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;

  AroundAxis(const Shape& shape, int64_t axis);
  int64_t offset(int64_t before, int64_t along, int64_t after) const {
    return (before * size + along) * inner + after;
  }
};

/// Calls `visit(start + index . strides)` for each index of `shape`, in row-major order.
template <class Visit>
void for_each_offset(const Shape& shape, const Shape& strides, int64_t start, Visit&& visit) {
  const int64_t count = element_count(shape);
  if (count == 0) return;
  const int64_t run = shape.empty() ? 1 : shape.back();
  const int64_t step = shape.empty() ? 0 : strides.back();
  Shape index(shape.size(), 0);
  for (int64_t done = 0; done < count; done += run) {
    for (int64_t i = 0; i < run; ++i) visit(start + i * step);
    for (int64_t axis = std::ssize(shape) - 2; axis >= 0; --axis) {
      start += strides[axis];
      if (++index[axis] < shape[axis]) break;
      start -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace tilecast
