#include "ir/graph.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace tilecast {

IdVector<ValueId, int> Graph::reader_counts() const {
  IdVector<ValueId, int> counts(values.size());
  for (const Node& node : nodes) {
    for (const auto& input : node.inputs) {
      if (input) ++counts[*input];
    }
  }
  for (const GraphOutput& output : outputs) ++counts[output.value];
  return counts;
}

IdVector<ValueId, std::optional<size_t>> Graph::producers() const {
  IdVector<ValueId, std::optional<size_t>> result(values.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const auto& output : nodes[index].outputs) {
      if (output) result[*output] = index;
    }
  }
  return result;
}

std::vector<ValueId> Graph::variable_inputs(const Node& node) const {
  std::vector<ValueId> result;
  for (const auto& input : node.inputs) {
    if (input && !values[*input].constant) result.push_back(*input);
  }
  return result;
}

Attribute int_attribute(int64_t value) { return Tensor::from<int64_t>(DType::kInt64, {}, {value}); }

Attribute ints_attribute(const std::vector<int64_t>& values) {
  return Tensor::from(DType::kInt64, {std::ssize(values)}, values);
}

std::string node_place(const Node& node) {
  return fmt::format("node '{}' ({})", node.name, node.shown_type());
}

void remove_dead_nodes(Graph& graph) {
  IdVector<ValueId, uint8_t> live(graph.values.size());
  for (const GraphOutput& output : graph.outputs) live[output.value] = 1;
  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](const auto& output) { return output && live[*output] != 0; }))
      continue;
    for (const auto& input : node->inputs) {
      if (input) live[*input] = 1;
    }
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  for (const ValueId id : graph.values.ids()) {
    if (live[id] == 0) graph.values[id].constant.reset();
  }
}

}  // namespace tilecast
