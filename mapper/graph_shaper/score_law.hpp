// What the nodes between a product of queries and keys and its Softmax do to the scores.
#pragma once

#include <optional>
#include <set>

#include "ir/attention.hpp"
#include "ir/graph.hpp"

namespace tilecast {

/// Nodes by their index, from the value `start` on.
struct ScoreChain {
  ValueId start;
  std::set<size_t> nodes;
};

/// The variable inputs that the chain has besides its start.
std::vector<ValueId> outside_inputs(const Graph& graph, const ScoreChain& chain);
/// The nodes and the inputs of the graph from which these values follow.
std::pair<std::set<size_t>, std::set<ValueId>> sources_of(
    const Graph& graph, const IdVector<ValueId, std::optional<size_t>>& producers,
    std::vector<ValueId> values);

/// The one number by which the chain multiplies its start, wherever that is not masked. Absent if it does
/// more than that and to add.
std::optional<double> chain_scale(const Graph& graph, const ScoreChain& chain);
bool is_identity(const Graph& graph, const ScoreChain& chain);

/// What a chain adds, where that is known in advance but for one input that hides keys.
struct FixedBias {
  bool is_causal = false;
  /// Queries x (one head or all x keys). Absent if it adds nothing to the scores that count.
  std::optional<Tensor> rows;
  std::optional<ValueId> mask;
  /// Whether a 1 in the mask shows a key, or hides it.
  bool one_shows = true;
};

/// `sizes` has the batch, the heads, the queries and the keys. No input in `data` is taken for a mask.
std::optional<FixedBias> fixed_bias(const Graph& graph,
                                    const IdVector<ValueId, std::optional<size_t>>& producers,
                                    const ScoreChain& chain, const Attention& sizes,
                                    const std::set<ValueId>& data);

}  // namespace tilecast
