// Passes that prepare a graph for fusing.
#include <algorithm>
#include <cmath>
#include <utility>

#include "mapper/graph_shaper/passes.hpp"
#include "mapper/graph_shaper/step_builder.hpp"
#include "ops/operator.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// The zeros that picks put before and after an axis, if that is all they do.
std::optional<std::pair<int64_t, int64_t>> plain_padding(const WindowAxis& axis) {
  const int64_t before = std::ranges::find(axis.picks, 0) - axis.picks.begin();
  if (before + axis.input > axis.output) return std::nullopt;
  for (int64_t i = 0; i < axis.output; ++i) {
    if (axis.picks[i] != (i >= before && i < before + axis.input ? i - before : kPadding))
      return std::nullopt;
  }
  return std::pair(before, axis.output - before - axis.input);
}

void fold_into(Graph& graph, const Node& pad, Node& conv) {
  const Operator op = bind_operator(graph, pad);
  const auto* picking = std::get_if<form::Pooling>(&op.form);
  const NodeView view(graph, conv);
  if (picking == nullptr || picking->input_axis != 1 || picking->fill != 0.0) return;
  if (NodeView(graph, pad).value(0).quantization != view.value(0).quantization ||
      join(view.texts("auto_pad")).starts_with("SAME"))
    return;
  const int64_t axes = view.rank(0) - 2;
  Shape pads =
      join(view.texts("auto_pad")) == "VALID" ? Shape(2 * axes) : view.integers("pads", Shape(2 * axes));
  for (int64_t axis = 0; axis < axes; ++axis) {
    const auto more = plain_padding(*picking->window.axes().at(3 - axes + axis));
    if (!more) return;
    pads[axis] += more->first;
    pads[axis + axes] += more->second;
  }
  conv.attributes.erase("auto_pad");
  conv.attributes["pads"] = ints_attribute(pads);
  conv.inputs[0] = pad.inputs[0];
  conv.fused.push_back({pad.name, pad.shown_type()});
}

}  // namespace

void force_host_operators(Graph& graph, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    std::vector<std::string> known;
    bool found = find_rule(name) != nullptr;
    for (Node& node : graph.nodes) {
      known.insert(known.end(), {node.name, node.shown_type()});
      if (name != node.name && name != node.type && name != node.shown_type() &&
          !node.shown_type().ends_with("." + name))
        continue;
      node.host_reason = "mapping.host_operators names it";
      found = true;
    }
    if (!found)
      refuse("mapping.host_operators: '{}' is neither a node of the model nor an operator{}", name,
             did_you_mean(name, known));
  }
}

void mark_port_casts(Graph& graph) {
  const auto readers = graph.reader_counts();
  for (Node& node : graph.nodes) {
    if (node.type != "Cast" || !node.host_reason.empty()) continue;
    const ValueId input = NodeView(graph, node).id(0);
    const ValueId output = node.outputs[0].value_or(input);
    const bool is_port = std::ranges::count(graph.inputs, input) > 0 ||
                         std::ranges::count(graph.outputs, output, &GraphOutput::value) == readers[output];
    if (is_port && is_float(graph.values[input].type.dtype) && is_float(graph.values[output].type.dtype))
      node.written_type = std::exchange(node.type, builtin::kPortCast);
  }
}

void assume_int8(Graph& graph, const IdVector<ValueId, uint8_t>& has_scale) {
  for (const ValueId id : graph.values.ids()) {
    Value& value = graph.values[id];
    if (is_float(value.type.dtype) && !value.constant && has_scale[id] != 0)
      value.quantization = Quantization();
  }
  for (Node& node : graph.nodes) {
    const TileForm form = bind_operator(graph, node).form;
    if (const auto output = node.outputs[0];
        output && has_scale[*output] != 0 && std::holds_alternative<form::Softmax>(form))
      graph.values[*output].quantization = softmax_grid();
    const auto* product = std::get_if<form::Product>(&form);
    if (product == nullptr) continue;
    // A copy, since another node may read the same constant as it is.
    Value weights = NodeView(graph, node).value(product->weights_input);
    if (weights.is_plain_8_bit()) continue;
    const Tensor real = NodeView(graph, node).constant(product->weights_input);
    float peak = 0;
    for (const float weight : real.to<float>()) peak = std::max(peak, std::abs(weight));
    weights.quantization = Quantization{DType::kInt8, {std::isnormal(peak / 127) ? peak / 127 : 1}};
    weights.constant = weights.encode(real);
    node.inputs[product->weights_input] = graph.values.add(std::move(weights));
  }
}

void fold_padding(Graph& graph) {
  const auto producers = graph.producers();
  for (Node& node : graph.nodes) {
    const std::optional<ValueId> input =
        node.type == "Conv" && node.host_reason.empty() ? node.inputs[0] : std::nullopt;
    const std::optional<size_t> producer = input ? producers[*input] : std::nullopt;
    if (producer && graph.nodes[*producer].type == "Pad" && graph.nodes[*producer].host_reason.empty())
      fold_into(graph, graph.nodes[*producer], node);
  }
}

}  // namespace tilecast
