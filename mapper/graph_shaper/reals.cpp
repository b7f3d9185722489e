#include <algorithm>

#include "mapper/graph_shaper/sequence_passes.hpp"
#include "ops/graph_editor.hpp"

namespace tilecast {

IdVector<ValueId, uint8_t> mark_reals(Graph& graph) {
  using Marks = IdVector<ValueId, uint8_t>;
  Marks is_rounded(graph.values.size());
  Marks after_tokens = is_rounded;
  Marks after_static = is_rounded;
  Marks is_static_input = is_rounded;
  std::vector<bool> multiplies;
  for (const Node& node : graph.nodes) {
    const std::vector<ValueId> inputs = graph.variable_inputs(node);
    const auto any = [&](const Marks& marks) {
      return std::ranges::any_of(inputs, [&](ValueId id) { return marks[id] != 0; });
    };
    const Operator op = bind_operator(graph, node);
    const bool rounds = node.type == builtin::kRoundTokens;
    const bool is_static = std::holds_alternative<form::Product>(op.form) && !any(is_rounded) &&
                           node.host_reason.empty() &&
                           (any(after_tokens) || any(after_static) || node.type.starts_with("Conv"));
    multiplies.push_back(op.macs > 0);
    if (is_static) is_static_input[inputs[0]] = 1;
    for (const auto& output : node.outputs) {
      if (!output) continue;
      is_rounded[*output] = rounds ? 1 : 0;
      after_tokens[*output] = !is_static && (rounds || any(after_tokens)) ? 1 : 0;
      after_static[*output] = is_static || (after_tokens[*output] == 0 && any(after_static)) ? 1 : 0;
    }
  }

  Marks before_tokens(graph.values.size());
  Marks before_static = is_static_input;
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    for (const auto& output : node.outputs) {
      if (!output) continue;
      for (const ValueId input : graph.variable_inputs(node)) {
        if (is_rounded[*output] != 0 || (before_tokens[*output] != 0 && !multiplies[index]))
          before_tokens[input] = 1;
        if (before_static[*output] != 0 && after_tokens[input] == 0) before_static[input] = 1;
      }
    }
  }

  Marks has_scale(graph.values.size());
  for (const ValueId id : graph.values.ids()) {
    Value& value = graph.values[id];
    value.is_real = (after_tokens[id] | before_tokens[id]) != 0 && before_static[id] == 0 &&
                    value.type.dtype == DType::kFloat32 && !value.quantization;
    has_scale[id] = value.is_real ? 0 : before_static[id] | after_static[id];
  }
  return has_scale;
}

}  // namespace tilecast
