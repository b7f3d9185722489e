#include "mapper/graph_shaper/graph_shaper.hpp"

#include <algorithm>

#include "mapper/graph_shaper/passes.hpp"
#include "mapper/graph_shaper/sequence_passes.hpp"
#include "ops/operator.hpp"
#include "ops/recurrent.hpp"

namespace tilecast {

const Node* first_quantized_node(const Graph& graph) {
  const auto is_quantized = [&](const std::optional<ValueId>& id) {
    return id && graph.values[*id].quantization && !graph.values[*id].constant;
  };
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.type.ends_with("uantizeLinear") || node.type.ends_with("Integer") ||
           node.type == builtin::kRoundTokens || std::ranges::any_of(node.inputs, is_quantized) ||
           std::ranges::any_of(node.outputs, is_quantized);
  });
  return found == graph.nodes.end() ? nullptr : &*found;
}

bool rounds_tokens(const Graph& graph) {
  return std::ranges::count(graph.nodes, builtin::kRoundTokens, &Node::type) > 0;
}

bool needs_scales(const Graph& graph) {
  return first_quantized_node(graph) == nullptr && std::ranges::any_of(graph.nodes, [&](const Node& node) {
           return std::holds_alternative<form::Product>(bind_operator(graph, node).form) ||
                  recurrent::fits_tiles(node.type, NodeView(graph, node));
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
  const bool has_tokens = rounds_tokens(origin);
  IdVector<ValueId, uint8_t> has_scale(origin.values.size(), 1);
  if (has_tokens) {
    run("expand_recurrences", expand_recurrences);
    run("find_norms", find_norms);
    has_scale = mark_reals(origin);
  }
  if (options.assume_int8) run("assume_int8", [&](Graph& graph) { assume_int8(graph, has_scale); });
  if (has_tokens) run("find_attention", find_attention);
  run("fold_padding", fold_padding);
  run("tabulate", tabulate);
  if (has_tokens) run("flatten_tokens", flatten_tokens);
  Model model = partition(std::move(origin));
  // The quantizer plans with made-up scales, and must see each layer's edge to round there.
  if (!options.assume_int8) std::ranges::for_each(model.devices, fuse_copies);
  std::ranges::for_each(model.devices, widen_results);
  return model;
}

}  // namespace tilecast
