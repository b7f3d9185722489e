#include "mapper/operator_parser/rounding.hpp"

#include <algorithm>

namespace tilecast {
namespace {

void merge_round_nodes(Graph& graph) {
  const auto readers = graph.reader_counts();
  auto producers = graph.producers();
  for (Node& node : graph.nodes) {
    if (node.type != builtin::kRound) continue;
    const ValueId input = graph.variable_inputs(node).front();
    const std::optional<size_t> producer = producers[input];
    const Value& value = graph.values[input];
    if (!producer || readers[input] != 1 || value.quantization || !is_float(value.type.dtype)) continue;
    std::ranges::replace(graph.nodes[*producer].outputs, std::optional(input), node.outputs[0]);
    node.outputs.clear();
  }
  remove_dead_nodes(graph);
}

/// The one quantization of all these values, if it is for the whole tensor and keeps order.
std::optional<Quantization> shared_grid(const Graph& graph, const std::vector<std::optional<ValueId>>& values,
                                        size_t count) {
  std::optional<Quantization> shared;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<ValueId> id = values[i];
    if (!id) continue;
    const Value& value = graph.values[*id];
    if (!value.is_plain_8_bit() || (shared && shared != value.quantization)) return std::nullopt;
    shared = value.quantization;
  }
  return shared;
}

}  // namespace

size_t chosen_inputs(const Operator& op) {
  if (const auto* rearrange = std::get_if<form::Rearrange>(&op.form)) return rearrange->data_inputs;
  const auto* pool = std::get_if<form::Pooling>(&op.form);
  return pool != nullptr && (pool->kind == PoolKind::kMax || pool->kind == PoolKind::kPick) &&
                 pool->fill.value_or(0) == 0
             ? 1
             : 0;
}

void settle_rounding(Graph& graph) {
  remove_dead_nodes(graph);
  merge_round_nodes(graph);
  const auto readers = graph.reader_counts();
  const auto producers = graph.producers();
  std::vector<size_t> chosen(graph.nodes.size());
  std::ranges::transform(graph.nodes, chosen.begin(), [&](const Node& node) {
    return node.type == builtin::kReinterpret ? 0 : chosen_inputs(bind_operator(graph, node));
  });
  const auto carry_down = [&] {
    for (size_t index = 0; index < chosen.size(); ++index) {
      const Node& node = graph.nodes[index];
      const auto grid = shared_grid(graph, node.inputs, chosen[index]);
      for (const auto& output : node.outputs) {
        if (grid && output && !graph.values[*output].quantization) graph.values[*output].quantization = grid;
      }
    }
  };
  carry_down();
  for (size_t index = chosen.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    const auto grid = shared_grid(graph, node.outputs, node.outputs.size());
    for (size_t i = 0; grid && i < chosen[index]; ++i) {
      const std::optional<ValueId> input = node.inputs[i];
      if (!input || !producers[*input] || readers[*input] != 1) continue;
      if (!graph.values[*input].quantization) graph.values[*input].quantization = grid;
    }
  }
}

}  // namespace tilecast
