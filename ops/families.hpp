// The operator families, a file each, and what they share.
#pragma once

#include "ops/operator.hpp"

namespace tilecast {

void add_binary_rules(OperatorRules& rules);
void add_convolution_rules(OperatorRules& rules);
void add_generator_rules(OperatorRules& rules);
void add_indexing_rules(OperatorRules& rules);
void add_matmul_rules(OperatorRules& rules);
void add_normalization_rules(OperatorRules& rules);
void add_opaque_rule(OperatorRules& rules);
void add_ordering_rules(OperatorRules& rules);
void add_pad_rules(OperatorRules& rules);
void add_pool_rules(OperatorRules& rules);
void add_quantize_rules(OperatorRules& rules);
void add_recurrent_rules(OperatorRules& rules);
void add_reduce_rules(OperatorRules& rules);
void add_reshape_rules(OperatorRules& rules);
void add_resize_rules(OperatorRules& rules);
void add_select_rules(OperatorRules& rules);
void add_token_rules(OperatorRules& rules);
void add_unary_rules(OperatorRules& rules);

inline constexpr const char* kOnTilesAsBoxes =
    "as a choice of channels, or as a flattening before a matrix product";
inline constexpr const char* kOnTilesAsTable = "as a table, after an 8-bit tensor or before one";
inline constexpr const char* kNoTable =
    "no step computes it, and no table can: one needs a function of a single tensor, rounded before it, or "
    "smooth and rounded after it";
inline constexpr const char* kScalesAtRunTime =
    "it comes with no fixed scales, as in dynamic quantization; quantize statically for tiles";

/// An operator with one output.
template <class Evaluate>
Operator single(TensorType output, Evaluate evaluate, TileForm form = {}) {
  return {{std::move(output)},
          [evaluate = std::move(evaluate)](const Tensors& in) { return Tensors{evaluate(in)}; },
          std::move(form)};
}

inline Operator elementwise(Operator op) {
  op.elementwise = true;
  return op;
}

/// The optional input, or a tensor that is not present.
inline Tensor optional_input(const Tensors& inputs, size_t index) {
  return index < inputs.size() ? inputs[index] : Tensor();
}

inline Tensor real_scalar(double value) { return Tensor::filled(DType::kFloat64, {}, value); }

/// Calls `work` with a zero of the type in which products of `dtype` are summed.
template <class Work>
decltype(auto) with_accumulator(DType dtype, Work&& work) {
  if (dtype == DType::kFloat64) return work(double{});
  return is_float(dtype) ? work(float{}) : work(int64_t{});
}

/// `codes` less a zero point that is absent, one number, or of a shape that broadcasts to them, as int64.
Tensor less_zero_point(const Tensor& codes, const Tensor& zero_point);
/// The elements of `x` at `picks` along an axis. A pick of kPadding gives `fill`, one element of x's type.
Tensor take(const Tensor& x, int64_t axis, const std::vector<int32_t>& picks, const Tensor& fill = {});
/// The form of an operator that has one of `axes` for each axis of its input: a pool, if it leaves the first
/// and the channels as they are, and at most three are left.
TileForm windowed_form(PoolKind kind, std::vector<WindowAxis> axes);
/// The same for one that takes `picks[axis]` along each axis.
TileForm picking_form(const Shape& input, const std::vector<std::vector<int32_t>>& picks, double fill);

}  // namespace tilecast
