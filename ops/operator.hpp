// An operator is one rule: from a node to its output types, its cost, its evaluation and its form on tiles.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ops/node_view.hpp"
#include "ops/tile_form.hpp"

namespace tilecast {

/// A node, bound to the types of its inputs.
struct Operator {
  std::vector<TensorType> outputs;
  /// From real values to real values. An omitted input is a tensor that is not present.
  std::function<Tensors(const Tensors&)> evaluate;
  TileForm form;
  /// Of convolutions and matrix products.
  int64_t macs = 0;
  /// Each output element depends only on the input elements that broadcast to it.
  bool elementwise = false;
  /// False if the outputs follow from the input types alone.
  bool reads_values = true;
};

struct OperatorRule {
  std::string type;
  /// Those that it understands. A node with any other is refused.
  std::vector<std::string> attributes;
  /// When tiles run it, for the manual. Empty if they never do.
  std::string on_tiles;
  std::function<Operator(const NodeView&)> bind;
};

using OperatorRules = std::vector<OperatorRule>;

const OperatorRules& operator_rules();
/// Null if the operator is unknown.
const OperatorRule* find_rule(const std::string& type);
/// Refuses a node that breaks its operator's rules. May throw NeedsConstant.
Operator bind_operator(const Graph& graph, const Node& node);

}  // namespace tilecast
