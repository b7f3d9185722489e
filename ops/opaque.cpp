#include "ops/opaque.hpp"

#include <cmath>

#include "ops/families.hpp"

namespace tilecast {
namespace {

/// Attribute `types` holds, for each output, its ONNX element type (0 if unknown), its rank and its
/// dimensions.
Operator bind_opaque(const NodeView& node) {
  Operator op;
  const Shape types = node.integers("types");
  for (auto next = types.begin(); types.end() - next >= 2; next += 2 + next[1]) {
    require(next[1] >= 0 && next[1] <= types.end() - next - 2, "its types are cut off");
    const std::optional<DType> dtype = dtype_from_onnx(next[0]);
    op.outputs.push_back(dtype ? TensorType{*dtype, Shape(next + 2, next + 2 + next[1])} : node.type(0));
  }
  const auto inputs = static_cast<double>(node.has_input(0) ? node.type(0).count() : 0);
  const auto outputs = static_cast<double>(op.outputs.empty() ? 0 : op.outputs[0].count());
  op.macs = std::llround(node.real("macs", 0) + node.real("macs_per_input", 0) * inputs +
                         node.real("macs_per_output", 0) * outputs);
  op.evaluate = [](const Tensors&) -> Tensors { refuse("this operator is not supported"); };
  op.form = form::HostOnly{"it is not supported, so the model cannot run"};
  return op;
}

}  // namespace

void make_opaque(Node& node, const std::vector<std::optional<TensorType>>& outputs, CustomCount count) {
  Shape types;
  for (const auto& type : outputs) {
    types.insert(types.end(), {type ? static_cast<int64_t>(type->dtype) : 0, type ? type->rank() : 0});
    if (type) types.insert(types.end(), type->shape.begin(), type->shape.end());
  }
  node.written_type = std::exchange(node.type, builtin::kOpaque);
  node.attributes = {{"types", ints_attribute(types)},
                     {"macs", real_scalar(count.macs)},
                     {"macs_per_input", real_scalar(count.macs_per_input)},
                     {"macs_per_output", real_scalar(count.macs_per_output)}};
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] && !outputs[i]) node.attributes["guessed"] = int_attribute(1);
  }
}

bool guesses_type(const Node& node) {
  return node.type == builtin::kOpaque && node.attributes.contains("guessed");
}

void add_opaque_rule(OperatorRules& rules) {
  rules.push_back(
      {builtin::kOpaque, {"types", "guessed", "macs", "macs_per_input", "macs_per_output"}, "", bind_opaque});
}

}  // namespace tilecast
