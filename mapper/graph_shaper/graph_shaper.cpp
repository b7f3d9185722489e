#include "mapper/graph_shaper/graph_shaper.hpp"

#include <algorithm>

#include "mapper/graph_shaper/passes.hpp"
#include "ops/operator.hpp"

namespace tilecast {

const Node* first_quantized_node(const Graph& graph) {
  const auto is_quantized = [&](const std::optional<ValueId>& id) {
    return id && graph.values[*id].quantization && !graph.values[*id].constant;
  };
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.type.ends_with("uantizeLinear") || node.type.ends_with("Integer") ||
           std::ranges::any_of(node.inputs, is_quantized) || std::ranges::any_of(node.outputs, is_quantized);
  });
  return found == graph.nodes.end() ? nullptr : &*found;
}

bool needs_scales(const Graph& graph) {
  return first_quantized_node(graph) == nullptr && std::ranges::any_of(graph.nodes, [&](const Node& node) {
           return std::holds_alternative<form::Product>(bind_operator(graph, node).form);
         });
}

Model shape_graph(Graph origin, const ShapeOptions& options) {
  const auto run = [&](const std::string& name, const auto& pass) {
    pass(origin);
    remove_dead_nodes(origin);
    if (options.after_pass) options.after_pass(name, origin);
  };
  run("force_host_operators", [&](Graph& graph) { force_host_operators(graph, options.host_operators); });
  mark_port_casts(origin);
  if (options.assume_int8) run("assume_int8", assume_int8);
  run("fold_padding", fold_padding);
  run("tabulate", tabulate);
  Model model = partition(std::move(origin));
  // The quantizer plans with made-up scales, and must see each layer's edge to round there.
  if (!options.assume_int8) std::ranges::for_each(model.devices, fuse_copies);
  return model;
}

}  // namespace tilecast
