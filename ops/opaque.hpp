#pragma once

#include <optional>
#include <vector>

#include "ir/graph.hpp"

namespace tilecast {

/// MACs for an operator that we do not know: the sum of the three.
struct CustomCount {
  double macs = 0;
  /// For each element of its first input, and of its first output.
  double macs_per_input = 0;
  double macs_per_output = 0;
};

/// Makes a node of an unknown operator a builtin::kOpaque. An output with no type has that of the first
/// input.
void make_opaque(Node& node, const std::vector<std::optional<TensorType>>& outputs, CustomCount count);
/// Whether it is such a node, with an output that had no type.
bool guesses_type(const Node& node);

}  // namespace tilecast
