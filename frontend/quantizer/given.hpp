// What a quant config says of one model's own values and nodes.
#pragma once

#include <map>
#include <set>

#include "frontend/quantizer/config.hpp"
#include "ir/graph.hpp"
#include "ops/tile_form.hpp"

namespace tilecast {

/// A node's name, and the number of one of its inputs.
using Edge = std::pair<std::string, size_t>;

struct Given {
  /// Of activations.
  std::map<ValueId, TensorConfig> tensors;
  /// By the node that multiplies by them. A grid with several scales has its axis.
  std::map<std::string, TensorConfig> weights;
  /// What is rounded for one node alone, and constants other than weights.
  std::map<Edge, Encoding> edges;
  std::set<std::string> float_nodes;
  std::vector<std::string> notes;
};

std::optional<form::Product> product_of(const Graph& origin, const Node& node);
/// A product's weights, and then each value that they are only a rearrangement of.
std::vector<ValueId> weight_sources(const Graph& written,
                                    const IdVector<ValueId, std::optional<size_t>>& producers,
                                    ValueId weights);

/// `written` and `origin` have the same ids.
Given match_config(const QuantConfig& config, const Graph& written, const Graph& origin);

}  // namespace tilecast
