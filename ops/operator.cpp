#include "ops/operator.hpp"

#include <algorithm>

#include "ops/families.hpp"
#include "support/text.hpp"

namespace tilecast {

const OperatorRules& operator_rules() {
  static const OperatorRules rules = [] {
    OperatorRules all;
    for (const auto add :
         {add_binary_rules, add_convolution_rules, add_generator_rules, add_indexing_rules, add_matmul_rules,
          add_normalization_rules, add_opaque_rule, add_ordering_rules, add_pad_rules, add_pool_rules,
          add_quantize_rules, add_recurrent_rules, add_reduce_rules, add_reshape_rules, add_resize_rules,
          add_select_rules, add_token_rules, add_unary_rules}) {
      add(all);
    }
    std::ranges::sort(all, {}, &OperatorRule::type);
    return all;
  }();
  return rules;
}

const OperatorRule* find_rule(const std::string& type) {
  const auto found = std::ranges::lower_bound(operator_rules(), type, {}, &OperatorRule::type);
  return found != operator_rules().end() && found->type == type ? &*found : nullptr;
}

Operator bind_operator(const Graph& graph, const Node& node) {
  return at_place(node_place(node), [&] {
    const OperatorRule* rule = find_rule(node.type);
    if (rule == nullptr) refuse("this operator is not supported");
    for (const auto& attribute : node.attributes) {
      require(std::ranges::count(rule->attributes, attribute.first) > 0, "attribute '{}' is not supported",
              attribute.first);
    }
    const NodeView view(graph, node);
    Operator op = rule->bind(view);
    for (size_t output = op.outputs.size(); output < node.outputs.size(); ++output) {
      require(!view.has_output(output), "output {} is not supported", output);
    }
    for (const TensorType& output : op.outputs) output.count();
    return op;
  });
}

}  // namespace tilecast
