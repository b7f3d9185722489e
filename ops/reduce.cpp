#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ops/families.hpp"

namespace tilecast {
namespace {

enum class Reduction : uint8_t { kSum, kMean, kMax, kMin, kProduct, kL2 };

template <class T>
T initial(Reduction kind) {
  using Limits = std::numeric_limits<T>;
  if (kind == Reduction::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (kind == Reduction::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return kind == Reduction::kProduct ? 1 : 0;
}

template <class T>
T fold(Reduction kind, T total, T x) {
  if (kind == Reduction::kMax) return x > total || std::isnan(x) ? x : total;
  if (kind == Reduction::kMin) return x < total || std::isnan(x) ? x : total;
  // Integers wrap.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  const auto a = static_cast<Wide>(total);
  const auto b = static_cast<Wide>(x);
  return static_cast<T>(kind == Reduction::kProduct ? a * b : a + (kind == Reduction::kL2 ? b * b : b));
}

/// `kept` is the input's shape with 1 on each reduced axis.
template <class T>
Tensor reduce(Reduction kind, const Tensor& input, const Shape& kept, const Shape& shape) {
  if (input.count() == 0 && (kind == Reduction::kMax || kind == Reduction::kMin)) {
    // Infinity saturates to an integer type's limit.
    const bool is_false = input.dtype() == DType::kBool && kind == Reduction::kMax;
    return Tensor::filled(input.dtype(), shape, is_false ? 0 : initial<double>(kind));
  }
  const std::vector<T> x = input.to<T>();
  std::vector<T> y(element_count(kept), initial<T>(kind));
  const T* next = x.data();
  for_each_offset(input.shape(), broadcast_strides(kept, input.shape()), 0,
                  [&](int64_t at) { y[at] = fold(kind, y[at], *next++); });
  const size_t count = y.empty() ? 1 : x.size() / y.size();
  for (T& total : y) {
    if (kind == Reduction::kMean) total /= static_cast<T>(count);
    if (kind == Reduction::kL2) total = static_cast<T>(std::sqrt(std::max<T>(total, 0)));
  }
  return Tensor::from(input.dtype(), shape, y);
}

/// A pool, if neighbouring axes are reduced and the channels, second or last, are not.
TileForm reduction_form(Reduction kind, const Shape& shape, const Shape& axes, bool keep) {
  if (kind != Reduction::kMean && kind != Reduction::kMax) return form::HostOnly{};
  const int64_t rank = std::ssize(shape);
  const Range reduced = axes.empty() ? Range() : Range{axes.front(), axes.back() + 1};
  if (reduced.empty() || reduced.size() != std::ssize(axes) || (reduced.begin < 2 && reduced.end == rank)) {
    return form::HostOnly{"it reduces channels, or axes that are not neighbours"};
  }
  const bool first = reduced.begin >= 2;
  const Window window{first ? shape[0] * extent(shape, 2, reduced.begin) : extent(shape, 0, reduced.begin),
                      WindowAxis::whole(extent(shape, reduced.begin, reduced.end)),
                      WindowAxis::identity(extent(shape, reduced.end, first ? rank : rank - 1))};
  return form::Pooling{.kind = kind == Reduction::kMax ? PoolKind::kMax : PoolKind::kAverage,
                       .window = window,
                       .input_axis = first ? 1 : rank - 1,
                       .output_axis = first ? 1 : rank - 1 - (keep ? 0 : reduced.size())};
}

Operator bind_reduction(const NodeView& node, Reduction kind) {
  Shape axes = resolve_axes(node.list("axes", 1).value_or(Shape()), node.rank(0));
  if (axes.empty() && !node.flag("noop_with_empty_axes")) {
    axes.resize(node.rank(0));
    std::iota(axes.begin(), axes.end(), 0);
  }
  std::ranges::sort(axes);
  require(kind != Reduction::kMean || node.type(0).count() > 0, "an empty tensor has no mean");
  const bool keep = node.flag("keepdims", true);
  Shape kept = node.shape(0);
  for (const int64_t axis : axes) kept[axis] = 1;
  Shape shape;
  for (int64_t axis = 0; axis < node.rank(0); ++axis) {
    if (keep || !std::ranges::binary_search(axes, axis)) shape.push_back(kept[axis]);
  }
  const auto evaluate = [=](const Tensors& in) {
    return is_float(in[0].dtype()) ? reduce<double>(kind, in[0], kept, shape)
                                   : reduce<int64_t>(kind, in[0], kept, shape);
  };
  return single({node.type(0).dtype, shape}, evaluate, reduction_form(kind, node.shape(0), axes, keep));
}

}  // namespace

void add_reduce_rules(OperatorRules& rules) {
  const auto add = [&](const char* type, Reduction kind, const char* on_tiles) {
    rules.push_back({type, {"axes", "keepdims", "noop_with_empty_axes"}, on_tiles, [=](const NodeView& node) {
                       return bind_reduction(node, kind);
                     }});
  };
  constexpr const char* kOverPixels = "over neighbouring axes other than the channels";
  add("ReduceMean", Reduction::kMean, kOverPixels);
  add("ReduceMax", Reduction::kMax, kOverPixels);
  add("ReduceSum", Reduction::kSum, "");
  add("ReduceMin", Reduction::kMin, "");
  add("ReduceProd", Reduction::kProduct, "");
  add("ReduceL2", Reduction::kL2, "");
}

}  // namespace tilecast
