// The QOperator format: operators that take integers with their scales. Each is the same as Dequantize nodes,
// the plain operator and a Quantize node.
#include <algorithm>
#include <numeric>

#include "mapper/operator_parser/rewriter.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

struct QLinear {
  std::string type;
  std::string plain_type;
  /// Input numbers of an operand's codes; its scale and its zero point follow them. Empty for Concat, whose
  /// operands are as many as there are, from input 2 on.
  std::vector<size_t> operands;
  size_t output_scale = 0;
  std::optional<size_t> bias;
};

int64_t scale_axis(const Rewriter& node, const QLinear& rule, size_t operand) {
  if (rule.plain_type == "MatMul") return operand == 0 ? -2 : -1;
  if (rule.plain_type == "Gemm") return node.flag("transB") ? 0 : 1;
  return operand == 0 ? 1 : 0;
}

ValueId move_channels(Rewriter& node, ValueId value, bool last_to_second) {
  require(node.rank(0) >= 3, "its input needs a batch, space and channels");
  Shape order(node.rank(0));
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, last_to_second ? order.end() - 1 : order.begin() + 2, order.end());
  return node.transpose(value, order);
}

Attributes plain_attributes(const Rewriter& node, const QLinear& rule) {
  if (rule.plain_type == "Softmax") {
    // QLinearSoftmax names the opset whose meaning of `axis` it has.
    const int64_t axis = resolve_axis(node.integer("axis", -1), node.rank(0));
    require(axis == node.rank(0) - 1 || (node.integer("opset") < 13) == (node.opset() < 13),
            "its opset attribute is not the model's opset");
    return {{"axis", int_attribute(axis)}};
  }
  Attributes attributes = node.node().attributes;
  attributes.erase("channels_last");
  // QGemm's alpha scales its bias too.
  if (rule.plain_type == "Gemm" && node.has("alpha")) attributes["beta"] = node.tensor("alpha");
  return attributes;
}

void expand(Rewriter& node, const QLinear& rule) {
  require(node.has_output(0) && node.outputs() == 1, "it must have one output");
  std::vector<size_t> operands = rule.operands;
  for (size_t operand = 2; rule.operands.empty() && operand < node.inputs(); operand += 3)
    operands.push_back(operand);
  require(!operands.empty(), "it has no operands");
  const bool channels_last = node.flag("channels_last");
  NodeInputs inputs;
  for (const size_t operand : operands) {
    const ValueId real =
        node.add("DequantizeLinear", {node.input(operand), node.input(operand + 1), node.input(operand + 2)},
                 {{"axis", int_attribute(scale_axis(node, rule, operand))}});
    inputs.emplace_back(channels_last && operand == 0 ? move_channels(node, real, true) : real);
  }
  if (rule.bias && node.has_input(*rule.bias)) {
    const ValueId scale = node.add("Mul", {node.input(1), node.input(4)});
    inputs.emplace_back(
        node.add("DequantizeLinear", {node.input(*rule.bias), scale}, {{"axis", int_attribute(-1)}}));
  }
  ValueId result = node.add_main(rule.plain_type, inputs, plain_attributes(node, rule));
  if (channels_last) result = move_channels(node, result, false);
  if (node.has_input(rule.output_scale)) {
    // Without a zero point, the output has the first operand's type.
    const auto dtype = static_cast<int64_t>(node.type(operands.front()).dtype);
    result =
        node.add("QuantizeLinear", {result, node.input(rule.output_scale), node.input(rule.output_scale + 1)},
                 {{"output_dtype", int_attribute(dtype)}});
  }
  node.give(result);
}

}  // namespace

void add_qlinear_rewrites(RewriteRules& rules) {
  const std::vector<QLinear> all = {
      {"QLinearConv", "Conv", {0, 3}, 6, 8},
      {"QLinearMatMul", "MatMul", {0, 3}, 6},
      {"com.microsoft.QGemm", "Gemm", {0, 3}, 7, 6},
      {"com.microsoft.QLinearAdd", "Add", {0, 3}, 6},
      {"com.microsoft.QLinearAveragePool", "AveragePool", {0}, 3},
      {"com.microsoft.QLinearConcat", "Concat", {}, 0},
      {"com.microsoft.QLinearConv", "Conv", {0, 3}, 6, 8},
      {"com.microsoft.QLinearGlobalAveragePool", "GlobalAveragePool", {0}, 3},
      {"com.microsoft.QLinearLeakyRelu", "LeakyRelu", {0}, 3},
      {"com.microsoft.QLinearMul", "Mul", {0, 3}, 6},
      {"com.microsoft.QLinearReduceMean", "ReduceMean", {0}, 3},
      {"com.microsoft.QLinearSigmoid", "Sigmoid", {0}, 3},
      {"com.microsoft.QLinearSoftmax", "Softmax", {0}, 3},
  };
  for (const QLinear& rule : all)
    rules.push_back(
        {rule.type, rule.plain_type, std::nullopt, [rule](Rewriter& node) { expand(node, rule); }});
  rules.push_back({"com.microsoft.NhwcMaxPool", "MaxPool", std::nullopt, [](Rewriter& node) {
                     const ValueId pooled = node.add_main("MaxPool", {move_channels(node, node.id(0), true)},
                                                          node.node().attributes);
                     node.give(move_channels(node, pooled, false));
                   }});
}

}  // namespace tilecast
