#include "mapper/graph_shaper/graph_shaper.hpp"

#include <algorithm>

#include "mapper/graph_shaper/passes.hpp"
#include "ops/operator.hpp"

namespace tilecast {

bool needs_scales(const Graph& graph) {
  bool has_product = false;
  for (const Node& node : graph.nodes) {
    const auto is_quantized = [&](ValueId id) {
      return graph.values[id].quantization || node.type == "DynamicQuantizeLinear";
    };
    if (std::ranges::any_of(graph.variable_inputs(node), is_quantized)) return false;
    has_product = has_product || std::holds_alternative<form::Product>(bind_operator(graph, node).form);
  }
  return has_product;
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
