// Nodes as written in a file to the origin graph.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace tilecast {

/// A shape depends on the values of these graph inputs. Make them constants, and parse again.
struct InputsDecideShape {
  std::vector<ValueId> inputs;
  /// The node whose shape it is.
  std::string place;
};

/// Whether the parser takes this node type, as it is or by rewriting it.
bool is_known_operator(const std::string& type);
/// The node types that the parser rewrites, each with the operator that it becomes.
std::vector<std::pair<std::string, std::string>> rewritten_operators();

/// Infers every type, folds constants, and absorbs Quantize and Dequantize nodes into the values between
/// them. `written` needs types only for its inputs and constants. Refuses all unknown operators at once.
Graph parse_operators(Graph written);
/// The same, and `written` is left with each rewritten node replaced by its plain ones. Both have the same
/// ids.
Graph parse_and_simplify(Graph& written);

}  // namespace tilecast
