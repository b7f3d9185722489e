// The QOperator format: operators that take integers with their scales.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace tilecast {

struct QLinearRule {
  /// Input numbers of an operand's codes; its scale and its zero point follow them.
  using Operands = std::vector<size_t>;

  std::string type;
  std::string plain_type;
  /// Empty for Concat, whose operands are as many as there are, from input 2 on.
  Operands operands;
  size_t output_scale = 0;
  std::optional<size_t> bias;
};

const std::vector<QLinearRule>& qlinear_rules();
/// Null for any other operator.
const QLinearRule* find_qlinear_rule(const std::string& type);

/// The same as Dequantize nodes, the plain operator and a Quantize node. Adds the values between them to
/// `graph`.
std::vector<Node> expand_qlinear(Graph& graph, const Node& node, const QLinearRule& rule);

}  // namespace tilecast
