#include "ir/shape.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {

int64_t element_count(const Shape& shape) {
  require(std::ssize(shape) <= kMaxRank, "a tensor has {} dimensions; the limit is {}", shape.size(),
          kMaxRank);
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) refuse("shape {} has a negative dimension", shape_text(shape));
    if (size > kMaxElements / count) {
      refuse("a tensor of shape {} is past the limit of {} elements", shape_text(shape),
             with_commas(kMaxElements));
    }
    empty = empty || size == 0;
    count *= std::max<int64_t>(size, 1);
  }
  return empty ? 0 : count;
}

int64_t extent(const Shape& shape, int64_t first, int64_t end) {
  int64_t count = 1;
  for (int64_t axis = first; axis < end; ++axis) count *= shape[axis];
  return count;
}

std::string shape_text(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(std::to_string(size));
  return shape.empty() ? "scalar" : join(sizes, "x");
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (int64_t axis = std::ssize(shape) - 2; axis >= 0; --axis)
    strides[axis] = strides[axis + 1] * shape[axis + 1];
  return strides;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape result = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& size = result[a.size() - b.size() + i];
    if (size != b[i] && size != 1 && b[i] != 1)
      refuse("shapes {} and {} do not broadcast", shape_text(a), shape_text(b));
    if (size == 1) size = b[i];
  }
  return result;
}

Shape broadcast_strides(const Shape& shape, const Shape& target) {
  if (broadcast(shape, target) != target)
    refuse("shape {} does not broadcast to {}", shape_text(shape), shape_text(target));
  const Shape own = strides_of(shape);
  Shape strides(target.size(), 0);
  for (size_t i = 0; i < shape.size(); ++i)
    strides[target.size() - shape.size() + i] = shape[i] == 1 ? 0 : own[i];
  return strides;
}

int64_t resolve_axis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for {} dimensions", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

AroundAxis::AroundAxis(const Shape& shape, int64_t axis) {
  if (shape.empty()) return;
  outer = extent(shape, 0, axis);
  size = shape[axis];
  inner = extent(shape, axis + 1, std::ssize(shape));
}

}  // namespace tilecast
