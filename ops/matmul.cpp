#include "kernels/gemm.hpp"
#include "ops/families.hpp"

namespace tilecast {
namespace {

/// NumPy's matmul: a stack of products, where a vector counts as one row or one column.
struct Stack {
  GemmSize size{};
  Shape left;
  Shape right;
  Shape items;
  Shape output;

  Stack(Shape a, Shape b) {
    require(!a.empty() && !b.empty(), "a scalar cannot be a factor of a matrix product");
    const int64_t depth = b.size() == 1 ? b[0] : b.end()[-2];
    require(a.back() == depth, "cannot multiply matrices of shapes {} and {}", shape_text(a), shape_text(b));
    size = {a.size() == 1 ? 1 : a.end()[-2], depth, b.size() == 1 ? 1 : b.back()};
    left.assign(a.begin(), a.end() - std::min<int64_t>(2, std::ssize(a)));
    right.assign(b.begin(), b.end() - std::min<int64_t>(2, std::ssize(b)));
    output = items = broadcast(left, right);
    if (a.size() > 1) output.push_back(size.rows);
    if (b.size() > 1) output.push_back(size.columns);
  }

  int64_t macs() const { return element_count(output) * size.depth; }
};

template <class T>
std::vector<T> multiply(const Stack& stack, const Tensor& a, const Tensor& b) {
  const std::vector<T> x = a.to<T>();
  const std::vector<T> y = b.to<T>();
  std::vector<T> result(element_count(stack.output));
  if (stack.macs() == 0) return result;
  std::vector<int64_t> lefts;
  for_each_offset(stack.items, broadcast_strides(stack.left, stack.items), 0,
                  [&](int64_t item) { lefts.push_back(item); });
  const GemmSize size = stack.size;
  int64_t done = 0;
  for_each_offset(stack.items, broadcast_strides(stack.right, stack.items), 0, [&](int64_t item) {
    gemm(size, &x[lefts[done] * size.rows * size.depth], &y[item * size.depth * size.columns],
         &result[done * size.rows * size.columns]);
    ++done;
  });
  return result;
}

constexpr const char* kWeightsVary = "neither of its factors is constant";

Tensor flipped_if(bool flip, const Tensor& matrix) { return flip ? matrix.transposed({1, 0}) : matrix; }

TileForm matmul_form(const NodeView& node, const Stack& stack) {
  if (!node.is_constant(0) && !node.is_constant(1)) return form::HostOnly{kWeightsVary};
  const bool on_left = !node.is_constant(1);
  const size_t weights = on_left ? 0 : 1;
  if (element_count(on_left ? stack.left : stack.right) != 1 || node.rank(weights) == 1)
    return form::HostOnly{"its weights are a vector or a stack of matrices"};
  const Shape matrix(node.shape(weights).end() - 2, node.shape(weights).end());
  // Weights on the left take each column of the other factor as a pixel.
  const int64_t from_back = on_left && node.rank(1) > 1 ? 2 : 1;
  return form::Product{
      .window =
          Window::identity(element_count(stack.items) * (on_left ? stack.size.columns : stack.size.rows)),
      .input_axis = node.rank(1 - weights) - from_back,
      .output_axis = std::ssize(stack.output) - from_back,
      .arrange = [=](const Tensor& stored) { return flipped_if(on_left, stored.reshaped(matrix)); },
      .weight_axis = node.rank(weights) - (on_left ? 2 : 1),
      .weights_input = weights};
}

Operator bind_matmul(const NodeView& node) {
  const DType dtype = node.type(0).dtype;
  require(node.type(1).dtype == dtype, "its inputs differ in type: {} and {}", node.type(0).text(),
          node.type(1).text());
  const Stack stack(node.shape(0), node.shape(1));
  const auto evaluate = [=](const Tensors& in) {
    return with_accumulator(dtype, [&](auto zero) {
      return Tensor::from(dtype, stack.output, multiply<decltype(zero)>(stack, in[0], in[1]));
    });
  };
  Operator op = single({dtype, stack.output}, evaluate, matmul_form(node, stack));
  op.macs = stack.macs();
  return op;
}

Operator bind_integer_matmul(const NodeView& node) {
  require(is_8_bit(node.type(0).dtype) && is_8_bit(node.type(1).dtype), "its inputs must be 8-bit integers");
  const Stack stack(node.shape(0), node.shape(1));
  const auto evaluate = [=](const Tensors& in) {
    Tensor row_zero = optional_input(in, 2);
    if (row_zero.present() && row_zero.rank() == 1) row_zero = row_zero.reshaped({row_zero.count(), 1});
    return Tensor::from(DType::kInt32, stack.output,
                        multiply<double>(stack, less_zero_point(in[0], row_zero),
                                         less_zero_point(in[1], optional_input(in, 3))));
  };
  Operator op = single({DType::kInt32, stack.output}, evaluate, form::HostOnly{kScalesAtRunTime});
  op.macs = stack.macs();
  return op;
}

TileForm gemm_form(const NodeView& node, GemmSize size) {
  if (!node.is_constant(0) && !node.is_constant(1)) return form::HostOnly{kWeightsVary};
  const bool on_left = !node.is_constant(1);
  const Shape channels = on_left ? Shape{size.rows, 1} : Shape{1, size.columns};
  if (!node.is_constant(2) || (node.has_input(2) && broadcast(node.shape(2), channels) != channels))
    return form::HostOnly{"its bias is not one constant for each output channel"};
  std::vector<double> bias;
  if (node.has_input(2)) bias = node.constant(2).broadcast_to(channels).to<double>();
  for (double& one : bias) one *= node.real("beta", 1);
  const bool flip = on_left ? !node.flag("transA") : node.flag("transB");
  return form::Product{.window = Window::identity(on_left ? size.columns : size.rows),
                       .input_axis = (on_left ? node.flag("transB") : !node.flag("transA")) ? 1 : 0,
                       .output_axis = on_left ? 0 : 1,
                       .arrange = [=](const Tensor& weights) { return flipped_if(flip, weights); },
                       .weight_axis = flip ? 0 : 1,
                       .factor = node.real("alpha", 1),
                       .bias = bias,
                       .weights_input = on_left ? 0U : 1U};
}

Operator bind_gemm(const NodeView& node) {
  const DType dtype = node.float_type(0).dtype;
  require(node.rank(0) == 2 && node.rank(1) == 2, "it multiplies two matrices, not {} and {}",
          node.type(0).text(), node.type(1).text());
  const bool flip_a = node.flag("transA");
  const bool flip_b = node.flag("transB");
  const auto oriented = [](const Shape& shape, bool flip) {
    return flip ? Shape{shape[1], shape[0]} : shape;
  };
  const Stack stack(oriented(node.shape(0), flip_a), oriented(node.shape(1), flip_b));
  require(!node.has_input(2) || broadcast(stack.output, node.shape(2)) == stack.output,
          "its bias does not suit an output of shape {}", shape_text(stack.output));
  const auto evaluate = [=, alpha = node.real("alpha", 1), beta = node.real("beta", 1)](const Tensors& in) {
    return with_accumulator(dtype, [&]<class T>(T /*zero*/) {
      std::vector<T> y = multiply<T>(stack, flipped_if(flip_a, in[0]), flipped_if(flip_b, in[1]));
      const std::vector<T> c = optional_input(in, 2).present() ? in[2].broadcast_to(stack.output).to<T>()
                                                               : std::vector<T>(y.size());
      for (size_t i = 0; i < y.size(); ++i) y[i] = static_cast<T>(alpha) * y[i] + static_cast<T>(beta) * c[i];
      return Tensor::from(dtype, stack.output, y);
    });
  };
  Operator op = single({dtype, stack.output}, evaluate, gemm_form(node, stack.size));
  op.macs = stack.macs();
  return op;
}

}  // namespace

void add_matmul_rules(OperatorRules& rules) {
  constexpr const char* kOnTiles =
      "with 8-bit input of any rank, and one constant 8-bit matrix on either side; or in attention";
  rules.push_back({"MatMul", {}, kOnTiles, bind_matmul});
  rules.push_back(
      {"MatMulInteger", {}, "in a transformer that was quantized dynamically", bind_integer_matmul});
  rules.push_back({"Gemm",
                   {"alpha", "beta", "transA", "transB"},
                   "with 8-bit input, and constant 8-bit weights on either side",
                   bind_gemm});
}

}  // namespace tilecast
