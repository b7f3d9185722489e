// Operators that rank the elements along an axis, or run along it.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/families.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// For each line along the axis, the places of its first `count` elements by rank. Equals keep their order,
/// unless `last_wins`, and NaN is the greatest.
template <class T>
std::vector<int64_t> ranked_as(const Tensor& input, int64_t axis, int64_t count, bool greatest,
                               bool last_wins) {
  const std::vector<T> x = input.to<T>();
  const AroundAxis around(input.shape(), axis);
  const auto is_less = [](T a, T b) { return std::isnan(b) ? !std::isnan(a) : a < b; };
  std::vector<int64_t> places(around.outer * count * around.inner);
  std::vector<int64_t> order(around.size);
  for (int64_t line = 0; line < around.outer * around.inner; ++line) {
    const int64_t outer = line / around.inner;
    const int64_t inner = line % around.inner;
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + count, order.end(), [&](int64_t i, int64_t j) {
      const T a = x[around.offset(outer, greatest ? j : i, inner)];
      const T b = x[around.offset(outer, greatest ? i : j, inner)];
      return is_less(a, b) || (!is_less(b, a) && (last_wins ? i > j : i < j));
    });
    for (int64_t i = 0; i < count; ++i) places[(outer * count + i) * around.inner + inner] = order[i];
  }
  return places;
}

std::vector<int64_t> ranked(const Tensor& x, int64_t axis, int64_t count, bool greatest,
                            bool last_wins = false) {
  return (is_float(x.dtype()) ? ranked_as<double> : ranked_as<int64_t>)(x, axis, count, greatest, last_wins);
}

Operator bind_arg_extreme(const NodeView& node, bool greatest) {
  const int64_t axis = resolve_axis(node.integer("axis", 0), node.rank(0));
  require(node.shape(0)[axis] > 0, "its axis is empty");
  Shape shape = node.shape(0);
  shape[axis] = 1;
  if (!node.flag("keepdims", true)) shape.erase(shape.begin() + axis);
  return single({DType::kInt64, shape}, [=, last = node.flag("select_last_index")](const Tensors& in) {
    return Tensor::from(DType::kInt64, shape, ranked(in[0], axis, 1, greatest, last));
  });
}

Operator bind_top_k(const NodeView& node) {
  const int64_t axis = resolve_axis(node.integer("axis", -1), node.rank(0));
  const Shape k = node.list("k", 1).value_or(Shape());
  const AroundAxis around(node.shape(0), axis);
  require(k.size() == 1 && k[0] >= 0 && k[0] <= around.size, "k must be one number from 0 to {}",
          around.size);
  Shape shape = node.shape(0);
  shape[axis] = k[0];
  const auto evaluate = [=, greatest = node.flag("largest", true)](const Tensors& in) {
    const std::vector<int64_t> indices = ranked(in[0], axis, k[0], greatest);
    std::vector<int32_t> picks(indices.size());
    for (int64_t i = 0; i < std::ssize(picks); ++i)
      picks[i] = static_cast<int32_t>(around.offset(i / around.inner / k[0], indices[i], i % around.inner));
    return Tensors{take(in[0].reshaped({in[0].count()}), 0, picks).reshaped(shape),
                   Tensor::from(DType::kInt64, shape, indices)};
  };
  return {{{node.type(0).dtype, shape}, {DType::kInt64, shape}}, evaluate};
}

template <class T>
Tensor running_sums(const Tensor& input, const AroundAxis& around, bool exclusive, bool reverse) {
  // Integers wrap.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  std::vector<T> x = input.to<T>();
  for (int64_t line = 0; line < around.outer * around.inner; ++line) {
    Wide sum = 0;
    for (int64_t i = 0; i < around.size; ++i) {
      T& value =
          x[around.offset(line / around.inner, reverse ? around.size - 1 - i : i, line % around.inner)];
      const Wide before = sum;
      sum += static_cast<Wide>(value);
      value = static_cast<T>(exclusive ? before : sum);
    }
  }
  return Tensor::from(input.dtype(), input.shape(), x);
}

Operator bind_cumulative_sum(const NodeView& node) {
  require(node.type(1).count() == 1, "its axis must be one number");
  return single(
      node.type(0), [exclusive = node.flag("exclusive"), reverse = node.flag("reverse")](const Tensors& in) {
        const AroundAxis around(in[0].shape(), resolve_axis(in[1].to<int64_t>()[0], in[0].rank()));
        return (is_float(in[0].dtype()) ? running_sums<double> : running_sums<int64_t>)(in[0], around,
                                                                                        exclusive, reverse);
      });
}

}  // namespace

void add_ordering_rules(OperatorRules& rules) {
  for (const bool greatest : {true, false}) {
    rules.push_back({greatest ? "ArgMax" : "ArgMin",
                     {"axis", "keepdims", "select_last_index"},
                     "",
                     [=](const NodeView& node) { return bind_arg_extreme(node, greatest); }});
  }
  rules.push_back({"TopK", {"axis", "k", "largest", "sorted"}, "", bind_top_k});
  rules.push_back({"CumSum", {"exclusive", "reverse"}, "", bind_cumulative_sum});
}

}  // namespace tilecast
