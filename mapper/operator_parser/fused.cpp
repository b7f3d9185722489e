// Operators that stand for several others: those that onnxruntime's optimizer writes, and a few of ONNX's
// own.
#include <algorithm>
#include <numbers>
#include <numeric>

#include "mapper/operator_parser/rewriter.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

ValueId plus_input(Rewriter& node, ValueId x, size_t input) {
  return node.has_input(input) ? node.add("Add", {x, node.id(input)}) : x;
}
ValueId times(Rewriter& node, ValueId x, double factor) {
  return factor == 1 ? x : node.add("Mul", {x, node.number(factor)});
}
Attribute real_attribute(double value) { return Tensor::filled(DType::kFloat32, {}, value); }

ValueId activated(Rewriter& node, ValueId x, const Attributes& attributes) {
  const std::string type = join(node.texts("activation"));
  return type.empty() ? x : node.add(type, {x}, attributes);
}

void rewrite_conv(Rewriter& node) {
  const ValueId conv =
      node.add_main("Conv", {node.input(0), node.input(1), node.input(2)},
                    node.only({"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}));
  const ValueId sum = plus_input(node, conv, 3);
  const std::vector<double> numbers =
      node.has("activation_params") ? node.tensor("activation_params").to<double>() : std::vector<double>();
  if (join(node.texts("activation")) == "Clip") {
    require(numbers.size() == 2, "its Clip needs two activation_params");
    return node.give(node.add("Clip", {sum, node.number(numbers[0]), node.number(numbers[1])}));
  }
  require(numbers.size() <= 2, "it has too many activation_params");
  Attributes attributes;
  for (size_t i = 0; i < numbers.size(); ++i)
    attributes[i == 0 ? "alpha" : "beta"] = real_attribute(numbers[i]);
  if (join(node.texts("activation")) == "HardSwish") attributes.clear();
  node.give(activated(node, sum, attributes));
}

void rewrite_gemm(Rewriter& node) {
  Attributes attributes;
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (node.has("activation_" + name)) attributes[name] = node.tensor("activation_" + name);
  }
  node.give(activated(
      node, node.add_main("Gemm", node.node().inputs, node.only({"alpha", "beta", "transA", "transB"})),
      attributes));
}

void rewrite_matmul(Rewriter& node) {
  const auto factor = [&](size_t input, const std::string& letter) {
    Shape order(node.rank(input));
    std::iota(order.begin(), order.end(), 0);
    if (order.size() > 2 && node.flag("transBatch" + letter))
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (order.size() > 1 && node.flag("trans" + letter)) std::swap(order.end()[-2], order.back());
    return node.transpose(node.id(input), order);
  };
  node.give(times(node, node.add_main("MatMul", {factor(0, "A"), factor(1, "B")}), node.real("alpha", 1)));
}

/// x * (1 + curve) / 2.
void give_gelu(Rewriter& node, ValueId x, ValueId curve) {
  node.give(node.add_main("Mul", {x, times(node, node.add("Add", {curve, node.number(1)}), 0.5)}));
}

void rewrite_gelu(Rewriter& node) {
  const ValueId x = plus_input(node, node.id(0), 1);
  give_gelu(node, x, node.add("Erf", {times(node, x, 1 / std::numbers::sqrt2)}));
}

void rewrite_fast_gelu(Rewriter& node) {
  const ValueId x = plus_input(node, node.id(0), 1);
  const ValueId cubic = node.add("Add", {x, times(node, node.add("Pow", {x, node.number(3)}), 0.044715)});
  give_gelu(node, x, node.add("Tanh", {times(node, cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)}));
}

void rewrite_quick_gelu(Rewriter& node) {
  node.give(node.add_main(
      "Mul", {node.id(0), node.add("Sigmoid", {times(node, node.id(0), node.real("alpha", 1.702F))})}));
}

void rewrite_skip_norm(Rewriter& node, bool is_simplified) {
  const ValueId sum = plus_input(node, plus_input(node, node.id(0), is_simplified ? 3 : 4), 1);
  node.give_alias(sum, 3);
  node.give(node.add_main(is_simplified ? "SimplifiedLayerNormalization" : "LayerNormalization",
                          {sum, node.id(2), is_simplified ? std::nullopt : node.input(3)},
                          {{"epsilon", real_attribute(node.real("epsilon", 1e-12F))}}));
}

/// `parts` are the codes, the scale and the zero point of the left factor.
void give_integer_product(Rewriter& node, const NodeInputs& parts, size_t scale, size_t zero_point,
                          size_t bias) {
  const ValueId sums =
      node.add_main("MatMulInteger", {parts[0], node.id(1), parts[2], node.input(zero_point)});
  const ValueId real =
      node.add("Cast", {sums}, {{"to", int_attribute(static_cast<int64_t>(node.type(scale).dtype))}});
  node.give(plus_input(node, node.add("Mul", {real, node.add("Mul", {parts[1], node.id(scale)})}), bias));
}

void rewrite_dynamic_matmul(Rewriter& node) {
  const NodeInputs parts = {node.add_value_like(node.id(0)), node.add_value_like(node.id(0)),
                            node.add_value_like(node.id(0))};
  node.add({.name = node.node().name + "/quantize",
            .type = "DynamicQuantizeLinear",
            .inputs = {node.id(0)},
            .outputs = parts});
  give_integer_product(node, parts, 2, 3, 4);
}

/// Its scales change along the axis that is summed, so its weights become float.
void rewrite_packed_matmul(Rewriter& node) {
  const int64_t bits = node.integer("bits", 4);
  const int64_t block = node.integer("block_size");
  const Shape shape = {node.integer("K"), node.integer("N")};
  require((bits == 2 || bits == 4 || bits == 8) && block >= 8 && block <= kMaxElements && block % 8 == 0 &&
              !node.has_input(4) && element_count(shape) > 0,
          "it must have 2, 4 or 8 bits, blocks of a multiple of 8, and no g_idx");
  const int64_t blocks = ceil_div(shape[0], block);
  const int64_t zero_bytes = ceil_div(blocks * bits, 8);
  const bool packs_zeros = node.has_input(3) && !is_float(node.type(3).dtype);
  require(node.type(1).count() == shape[1] * (blocks * block * bits / 8) &&
              node.type(2).count() == shape[1] * blocks &&
              (!node.has_input(3) || node.type(3).count() == shape[1] * (packs_zeros ? zero_bytes : blocks)),
          "its weights, scales or zero points do not suit K, N and block_size");
  const std::vector<int32_t> packed = node.constant(1).to<int32_t>();
  const std::vector<float> scales = node.constant(2).to<float>();
  const std::vector<float> zeros =
      node.has_input(3) ? node.constant(3).to<float>()
                        : std::vector<float>(scales.size(), static_cast<float>(1 << (bits - 1)));
  const auto code = [&](int64_t byte, int64_t index) {
    return static_cast<float>(byte >> (index * bits % 8) & ((1 << bits) - 1));
  };
  std::vector<float> weights;
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t column = 0; column < shape[1]; ++column) {
      const int64_t group = column * blocks + row / block;
      const float zero =
          packs_zeros
              ? code(static_cast<uint8_t>(zeros[column * zero_bytes + row / block * bits / 8]), row / block)
              : zeros[group];
      weights.push_back((code(packed[(column * blocks * block + row) * bits / 8], row) - zero) *
                        scales[group]);
    }
  }
  const ValueId matrix = node.add_constant(Tensor::from(node.float_type(0).dtype, shape, weights));
  node.give(plus_input(node, node.add_main("MatMul", {node.id(0), matrix}), 5));
}

void rewrite_mean(Rewriter& node) {
  node.give(node.add(
      "Div", {node.add_main("Sum", node.node().inputs), node.number(static_cast<double>(node.inputs()))}));
}

/// A sum between an elementwise operator before it, or after it, or both.
RewriteRule summing(const char* type, const std::string& before, const std::string& after) {
  return {type, "ReduceSum", std::nullopt, [=](Rewriter& node) {
            NodeInputs inputs = node.node().inputs;
            const ValueId x = node.id(0);
            if (!before.empty())
              inputs[0] = node.add(before, before == "Mul" ? NodeInputs{x, x} : NodeInputs{x});
            if (node.has("axes")) inputs = {inputs[0], node.list_of(node.integers("axes"))};
            const ValueId sum =
                node.add_main("ReduceSum", inputs, node.only({"keepdims", "noop_with_empty_axes"}));
            node.give(after.empty() ? sum : node.add(after, {sum}));
          }};
}

}  // namespace

void add_fused_rewrites(RewriteRules& rules) {
  const auto add = [&](const std::string& type, const char* becomes, Names attributes,
                       std::function<void(Rewriter&)> rewrite) {
    rules.push_back({"com.microsoft." + type, becomes, std::move(attributes), std::move(rewrite)});
  };
  add("FusedConv", "Conv, Add and its activation",
      {"activation", "activation_params", "auto_pad", "dilations", "group", "kernel_shape", "pads",
       "strides"},
      rewrite_conv);
  add("FusedGemm", "Gemm and its activation",
      {"activation", "activation_alpha", "activation_beta", "activation_gamma", "alpha", "beta", "transA",
       "transB"},
      rewrite_gemm);
  for (const char* type : {"FusedMatMul", "TransposeMatMul"})
    add(type, "MatMul", {"alpha", "transA", "transB", "transBatchA", "transBatchB"}, rewrite_matmul);
  for (const char* type : {"Gelu", "BiasGelu"}) add(type, "Gelu", {}, rewrite_gelu);
  add("FastGelu", "Gelu", {}, rewrite_fast_gelu);
  add("QuickGelu", "Sigmoid and Mul", {"alpha"}, rewrite_quick_gelu);
  add("SkipLayerNormalization", "Add and LayerNormalization", {"epsilon"},
      [](Rewriter& node) { rewrite_skip_norm(node, false); });
  add("SkipSimplifiedLayerNormalization", "Add and RMSNormalization", {"epsilon"},
      [](Rewriter& node) { rewrite_skip_norm(node, true); });
  add("DynamicQuantizeMatMul", "MatMulInteger", {}, rewrite_dynamic_matmul);
  add("MatMulIntegerToFloat", "MatMulInteger", {}, [](Rewriter& node) {
    give_integer_product(node, {node.id(0), node.id(2), node.input(4)}, 3, 5, 6);
  });
  add("MatMulNBits", "MatMul, with float weights", {"K", "N", "bits", "block_size", "accuracy_level"},
      rewrite_packed_matmul);
  for (const std::string type : {"QuantizeLinear", "DequantizeLinear"}) {
    add(type, type.c_str(), {"axis"}, [type](Rewriter& node) {
      node.give(node.add_main(type, node.node().inputs, node.node().attributes));
    });
  }
  rules.push_back({"Scatter", "ScatterElements", Names{"axis"}, [](Rewriter& node) {
                     node.give(node.add_main("ScatterElements", node.node().inputs, node.node().attributes));
                   }});
  rules.push_back({"Mean", "Sum and Div", Names(), rewrite_mean});
  rules.push_back(summing("ReduceL1", "Abs", ""));
  rules.push_back(summing("ReduceSumSquare", "Mul", ""));
  rules.push_back(summing("ReduceLogSum", "", "Log"));
}

}  // namespace tilecast
