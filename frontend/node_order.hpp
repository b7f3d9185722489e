#pragma once

#include "ir/graph.hpp"

namespace tilecast {

/// Puts each node after those that make its inputs, and drops those that no output needs. Nodes that are in
/// order stay as they are. Refuses a cycle, and a value that is made twice or never.
void put_nodes_in_order(Graph& graph);

}  // namespace tilecast
