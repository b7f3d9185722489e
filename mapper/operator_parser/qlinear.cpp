#include "mapper/operator_parser/qlinear.hpp"

#include <algorithm>
#include <numeric>

#include "ops/node_view.hpp"

namespace tilecast {
namespace {

using Inputs = std::vector<std::optional<ValueId>>;

class Expansion {
 public:
  Expansion(Graph& graph, const Node& node, const QLinearRule& rule)
      : graph_(graph), node_(node), view_(graph, node), rule_(rule) {}

  std::vector<Node> run() {
    require(view_.has_output(0) && view_.outputs() == 1, "it must have one output");
    Node plain{node_.name, rule_.plain_type, node_.type, {}, {}, node_.attributes};
    const bool channels_last = view_.flag("channels_last");
    const int64_t rank = view_.rank(0);
    for (const size_t operand : operands()) {
      const ValueId real = add("DequantizeLinear", {input(operand), input(operand + 1), input(operand + 2)},
                               {{"axis", int_attribute(scale_axis(operand))}});
      plain.inputs.emplace_back(channels_last ? move_axis(real, rank, true) : real);
    }
    if (rule_.bias && view_.has_input(*rule_.bias)) {
      const ValueId scale = add("Mul", {input(1), input(4)});
      plain.inputs.emplace_back(
          add("DequantizeLinear", {input(*rule_.bias), scale}, {{"axis", int_attribute(-1)}}));
    }
    plain.attributes.erase("channels_last");
    ValueId result = rule_.plain_type == "Softmax" ? add_softmax(std::move(plain)) : add(std::move(plain));
    if (channels_last) result = move_axis(result, rank, false);
    if (view_.has_input(rule_.output_scale)) {
      // Without a zero point, the output has the first operand's type.
      const auto dtype = static_cast<int64_t>(view_.type(operands().front()).dtype);
      add("QuantizeLinear", {result, input(rule_.output_scale), input(rule_.output_scale + 1)},
          {{"output_dtype", int_attribute(dtype)}});
    }
    nodes_.back().outputs = node_.outputs;
    return std::move(nodes_);
  }

 private:
  std::optional<ValueId> input(size_t index) const {
    return index < node_.inputs.size() ? node_.inputs[index] : std::nullopt;
  }

  QLinearRule::Operands operands() const {
    QLinearRule::Operands all = rule_.operands;
    for (size_t operand = 2; rule_.operands.empty() && operand < node_.inputs.size(); operand += 3)
      all.push_back(operand);
    require(!all.empty(), "it has no operands");
    return all;
  }

  int64_t scale_axis(size_t operand) const {
    if (rule_.plain_type == "MatMul") return operand == 0 ? -2 : -1;
    if (rule_.plain_type == "Gemm") return view_.flag("transB") ? 0 : 1;
    return operand == 0 ? 1 : 0;
  }

  ValueId add(Node node) {
    const ValueId output = graph_.values.add({node.name});
    node.outputs = {output};
    nodes_.push_back(std::move(node));
    return output;
  }

  ValueId add(const std::string& type, Inputs inputs, Attributes attributes = {}) {
    return add({fmt::format("{}/{}_{}", node_.name, type, nodes_.size()),
                type,
                "",
                std::move(inputs),
                {},
                std::move(attributes)});
  }

  ValueId move_axis(ValueId value, int64_t rank, bool last_to_second) {
    require(rank >= 3, "its input needs a batch, space and channels");
    Shape order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + 1, last_to_second ? order.end() - 1 : order.begin() + 2, order.end());
    return add("Transpose", {value}, {{"perm", ints_attribute(order)}});
  }

  /// QLinearSoftmax names the opset whose meaning of `axis` it has.
  ValueId add_softmax(Node plain) {
    const int64_t axis = resolve_axis(view_.integer("axis", -1), view_.rank(0));
    require(axis == view_.rank(0) - 1 || (view_.integer("opset") < 13) == (graph_.opset < 13),
            "its opset attribute is not the model's opset");
    plain.attributes = {{"axis", int_attribute(axis)}};
    return add(std::move(plain));
  }

  Graph& graph_;
  const Node& node_;
  NodeView view_;
  const QLinearRule& rule_;
  std::vector<Node> nodes_;
};

}  // namespace

const std::vector<QLinearRule>& qlinear_rules() {
  static const std::vector<QLinearRule> rules = {
      {"QLinearConv", "Conv", {0, 3}, 6, 8},
      {"QLinearMatMul", "MatMul", {0, 3}, 6},
      {"com.microsoft.QGemm", "Gemm", {0, 3}, 7, 6},
      {"com.microsoft.QLinearAdd", "Add", {0, 3}, 6},
      {"com.microsoft.QLinearAveragePool", "AveragePool", {0}, 3},
      {"com.microsoft.QLinearConcat", "Concat", {}, 0},
      {"com.microsoft.QLinearGlobalAveragePool", "GlobalAveragePool", {0}, 3},
      {"com.microsoft.QLinearLeakyRelu", "LeakyRelu", {0}, 3},
      {"com.microsoft.QLinearMul", "Mul", {0, 3}, 6},
      {"com.microsoft.QLinearReduceMean", "ReduceMean", {0}, 3},
      {"com.microsoft.QLinearSigmoid", "Sigmoid", {0}, 3},
      {"com.microsoft.QLinearSoftmax", "Softmax", {0}, 3},
  };
  return rules;
}

const QLinearRule* find_qlinear_rule(const std::string& type) {
  const auto found = std::ranges::find(qlinear_rules(), type, &QLinearRule::type);
  return found == qlinear_rules().end() ? nullptr : &*found;
}

std::vector<Node> expand_qlinear(Graph& graph, const Node& node, const QLinearRule& rule) {
  std::vector<Node> nodes = at_place(node_place(node), [&] { return Expansion(graph, node, rule).run(); });
  // QGemm's alpha scales its bias too.
  for (Node& part : nodes) {
    if (part.type == "Gemm" && part.attributes.contains("alpha"))
      part.attributes["beta"] = part.attributes["alpha"];
  }
  return nodes;
}

}  // namespace tilecast
