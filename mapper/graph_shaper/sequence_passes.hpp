// The passes for a graph that rounds tokens, in the order in which they run. They find each thing by what
// its nodes compute. A node with a host_reason is left as it is.
#pragma once

#include "ir/graph.hpp"

namespace tilecast {

/// A recurrent operator becomes products and elementwise nodes, in a loop from kState to kNextState.
void expand_recurrences(Graph& graph);
/// Nodes that together are a LayerNorm or an RMSNorm along the last axis become that one node.
void find_norms(Graph& graph);
/// Sets `is_real` on what follows from a product of tokens, or leads to one. Gives the values that belong
/// with the other products, and so have one scale each.
IdVector<ValueId, uint8_t> mark_reals(Graph& graph);
/// Two products with a Softmax between them become a builtin::kAttention.
void find_attention(Graph& graph);
/// Each node that computes on reals is made to do so on tokens x channels, between nodes that only move data.
void flatten_tokens(Graph& graph);

}  // namespace tilecast
