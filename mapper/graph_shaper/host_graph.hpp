#pragma once

#include <set>
#include <vector>

#include "ir/device_graph.hpp"

namespace tilecast {

/// A node that was not made part of a layer.
struct HostNode {
  Node node;
  /// How many device graphs come before it.
  size_t level = 0;
  int64_t macs = 0;
  /// It moves data that layers made, which a layer may have read directly.
  bool moves_streams = false;
};

/// Gives `reason` to the moves of layers' results that lead to any of `values` with no listed operator
/// between. False if there are none, and no listed operator before them either.
bool list_moves_to(std::set<ValueId> values, const std::string& reason, const Graph& graph,
                   std::vector<HostNode>& nodes);

/// Completes `model`, whose host graph has values but no nodes, and whose device graphs list every layer's
/// result as an output. Keeps what something reads, and adds a call to each device graph.
void build_host_graph(Model& model, std::vector<HostNode> nodes);

}  // namespace tilecast
