// The origin graph to a host graph and device graphs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/device_graph.hpp"

namespace tilecast {

struct ShapeOptions {
  /// Node names and operator types that must stay on the host.
  std::vector<std::string> host_operators;
  /// Gives every float tensor a made-up scale, so that a float model can be timed. Its values mean nothing.
  bool assume_int8 = false;
  /// Shown the graph after each pass.
  std::function<void(const std::string& pass, const Graph& graph)> after_pass;
};

/// The first node that reads or makes a quantized activation. Null in a float model.
const Node* first_quantized_node(const Graph& graph);
/// Whether any tensor has a scale for each token.
bool rounds_tokens(const Graph& graph);
/// Whether the graph has products that tiles could run, but no quantized activation at all.
bool needs_scales(const Graph& graph);

Model shape_graph(Graph origin, const ShapeOptions& options);

}  // namespace tilecast
