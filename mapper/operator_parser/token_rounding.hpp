// Where a model gives each token a scale of its own.
#pragma once

#include "ir/graph.hpp"

namespace tilecast {

/// Whether it has a recurrent operator, or a Softmax of a product of two activations.
bool is_sequence_model(const Graph& graph);

/// Makes a builtin::kRoundTokens of any nodes that compute one. In a sequence model, the factors that are
/// quantized at run time become one too, and their integer products become real ones.
void find_token_rounding(Graph& graph);

}  // namespace tilecast
