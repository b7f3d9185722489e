#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/operator.hpp"

namespace tilecast {

/// Builds a parsed graph's list of nodes again, and gives what is added its type.
class GraphEditor {
 public:
  using Inputs = std::vector<std::optional<ValueId>>;

  /// The graph keeps its old nodes until `finish`.
  explicit GraphEditor(Graph& graph) : graph_(graph) {}

  /// Later nodes are named after this one.
  void begin(const Node& old);
  void keep(Node node);
  /// A node of no outputs is given a new one.
  ValueId add(Node node);
  ValueId add(const std::string& type, Inputs inputs, Attributes attributes = {},
              std::optional<ValueId> output = std::nullopt);
  ValueId constant(const Tensor& tensor);
  ValueId list(const Shape& numbers) {
    return constant(Tensor::from(DType::kInt64, {std::ssize(numbers)}, numbers));
  }
  /// A tensor that the host sends in each frame, though it is always the same. Equal ones are sent once.
  ValueId sent(const Tensor& tensor);
  /// These two add nothing if nothing would change, unless they are to make `output`.
  ValueId reshape(ValueId x, const Shape& shape, std::optional<ValueId> output = std::nullopt);
  ValueId transpose(ValueId x, const Shape& order, std::optional<ValueId> output = std::nullopt);
  ValueId slice(ValueId x, int64_t axis, Range range);

  Shape shape(ValueId id) const { return graph_.values[id].type.shape; }
  /// The value of which `id` is only another shape.
  ValueId unshaped(ValueId id) const;
  /// Drops what no output needs.
  void finish();

 private:
  Graph& graph_;
  std::vector<Node> nodes_;
  std::map<ValueId, ValueId> reshaped_from_;
  std::vector<std::pair<Tensor, ValueId>> sent_;
  std::string name_;
  std::map<std::string, int64_t> counts_;
};

/// Whether the node gives the elements of its first input in the same order.
bool only_reshapes(const Node& node);
inline ValueId output_of(const Node& node) { return node.outputs[0].value_or(ValueId()); }

}  // namespace tilecast
