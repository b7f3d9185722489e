#include "mapper/graph_shaper/one_token.hpp"

#include <algorithm>
#include <set>

#include "ops/graph_editor.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// Builds a host graph that has only what one token needs.
class TokenHost {
 public:
  TokenHost(const Graph& whole, Graph& made)
      : whole_(whole), producers_(whole.producers()), made_(made = {whole.opset}) {
    for (const char* name : {"token", "position"})
      made_.inputs.push_back(made_.values.add({name, {DType::kInt64, {1}}}));
  }

  /// The value of which `id` is only another shape.
  ValueId source_of(ValueId id) const {
    while (const Node* node = maker(id)) {
      const ValueId input = node->inputs.empty() ? id : node->inputs[0].value_or(id);
      const bool casts = node->type == "Cast" &&
                         is_float(whole_.values[input].type.dtype) == is_float(whole_.values[id].type.dtype);
      if (!casts && !only_reshapes(*node) && node->type != builtin::kPortCast &&
          node->type != builtin::kReinterpret)
        break;
      id = input;
    }
    return id;
  }

  /// A token's row of an input of the chip, whose rows are that wide.
  ValueId row_of(ValueId input, int64_t width, int64_t tokens) {
    const ValueId source = source_of(input);
    const Value& value = whole_.values[source];
    if (value.constant && value.type.count() == tokens * width)
      return read_table(whole_.values[input].name, value.decode(*value.constant).reshaped({tokens, width}),
                        made_.inputs[1], "it reads a constant that varies by position");
    const Node* node = maker(source);
    if (node == nullptr || node->type != "Gather") blame(source);
    const NodeView view(whole_, *node);
    if (!view.is_constant(0) || view.rank(0) != 2 || view.shape(0)[1] != width ||
        view.integer("axis", 0) != 0 || source_of(view.id(1)) != whole_.inputs[0])
      blame(source);
    // A table of codes has its scale only after the Gather.
    const Value& sent = whole_.values[input];
    const ValueId row = read_table(
        node->name, is_float(view.type(0).dtype) ? view.constant(0) : sent.decode(view.constant(0)),
        made_.inputs[0], "it reads an embedding");
    made_.values[row].quantization = sent.quantization;
    return row;
  }

  void call(const DeviceGraph& device) {
    Node node{
        .name = "device graph 0", .type = builtin::kDeviceCall, .attributes = {{"graph", int_attribute(0)}}};
    for (const Transfer& input : device.inputs) node.inputs.emplace_back(input.value);
    const ValueId logits = device.outputs.front().value;
    node.outputs = {logits};
    made_.nodes.push_back(std::move(node));
    const ValueId next = made_.values.add({"tokens", {DType::kInt64, {1}}});
    made_.nodes.push_back({.name = "next token",
                           .type = "ArgMax",
                           .inputs = {logits},
                           .outputs = {next},
                           .attributes = {{"axis", int_attribute(1)}, {"keepdims", int_attribute(0)}},
                           .host_reason = "it chooses the next token"});
    made_.outputs = {{whole_.outputs.front().name, logits}, {"tokens", next}};
  }

  [[noreturn]] void blame(ValueId id) const {
    const Node* node = maker(id);
    if (node == nullptr)
      refuse("generate feeds only tokens, but the model also takes '{}'", whole_.values[id].name);
    refuse("generate needs all of a decoder but its embeddings on the chip, and {} is on the host{}",
           node_place(*node), node->host_reason.empty() ? "" : ": " + node->host_reason);
  }

 private:
  const Node* maker(ValueId id) const {
    const std::optional<size_t> index = producers_[id];
    return index ? &whole_.nodes[*index] : nullptr;
  }

  ValueId read_table(const std::string& name, const Tensor& rows, ValueId index, const char* reason) {
    const Tensor table = rows.dtype() == DType::kFloat32 ? rows : rows.cast(DType::kFloat32);
    const ValueId all = made_.values.add({.name = name + "/table", .type = table.type(), .constant = table});
    const ValueId row = made_.values.add({name, {DType::kFloat32, {1, table.shape()[1]}}});
    made_.nodes.push_back(
        {.name = name, .type = "Gather", .inputs = {all, index}, .outputs = {row}, .host_reason = reason});
    return row;
  }

  const Graph& whole_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  Graph& made_;
};

/// Each head's row of a bias is made long enough for the cache. Only timing goes past the text's end.
void widen_bias(Graph& host, DeviceGraph& device, Layer& layer, Attention& attention) {
  const StreamId id = layer.sides.back().front().stream;
  const auto input = std::ranges::find(device.inputs, id, &Transfer::stream);
  require(input != device.inputs.end(), "generate cannot take the bias of '{}', which the chip computes",
          layer.operators.front().name);
  const int64_t had =
      std::exchange(attention.bias_width, std::max(attention.bias_width, attention.cache_tokens));
  const int64_t channels = attention.bias_heads * attention.bias_width;
  layer.sides.back() = {{id, {0, channels}}};
  if (std::exchange(device.streams[id].channels, channels) == channels) return;
  Value& table = host.values[NodeView(host, host.nodes[host.producers()[input->value].value_or(0)]).id(0)];
  const Tensor narrow = table.constant.value_or(Tensor());
  Tensor wide(DType::kFloat32, {narrow.shape()[0], channels});
  for (int64_t row = 0; row < narrow.count() / had; ++row)
    std::copy_n(narrow.data<float>() + row * had, had, wide.writable<float>() + row * attention.bias_width);
  table = {.name = table.name, .type = wide.type(), .constant = wide};
  host.values[input->value].type.shape[1] = channels;
}

/// Drops the layers and the inputs that only other outputs need.
void keep_for_output(DeviceGraph& device) {
  std::set<StreamId> needed = {device.outputs.front().stream};
  for (auto layer = device.layers.rbegin(); layer != device.layers.rend(); ++layer) {
    if (!needed.contains(layer->output)) continue;
    for (const Box& box : layer->input) needed.insert(box.stream);
    for (const Operand& side : layer->sides) {
      for (const Box& box : side) needed.insert(box.stream);
    }
  }
  std::erase_if(device.layers, [&](const Layer& layer) { return !needed.contains(layer.output); });
  std::erase_if(device.inputs, [&](const Transfer& input) { return !needed.contains(input.stream); });
}

}  // namespace

Model one_token_model(const Model& whole) {
  const Prompt prompt = whole.prompt.value_or(Prompt());
  const Graph& host = whole.host;
  Model model = whole;
  TokenHost made(host, model.host);

  require(!whole.devices.empty() && !host.inputs.empty(),
          "generate needs a decoder that runs on the chip, but no layer of this model does");
  const int64_t tokens = host.values[host.inputs[0]].type.count();

  DeviceGraph device = whole.devices.back();
  const ValueId logits = made.source_of(host.outputs.front().value);
  std::erase_if(device.outputs, [&](const Transfer& output) { return output.value != logits; });
  if (device.outputs.empty()) made.blame(logits);
  keep_for_output(device);
  require(
      std::ranges::any_of(device.layers, [](const Layer& layer) { return layer.attention.has_value(); }) ||
          whole.devices.size() > 1,
      "generate needs a decoder with attention on the chip, and scales for each token");
  for (const Layer& layer : device.layers) {
    const auto is_pool = [](const Step& step) { return std::holds_alternative<Pool>(step); };
    const bool looks_back = layer.attention ? layer.attention->is_causal && layer.attention->keys == tokens
                                            : layer.window.taps() == 1;
    require(
        looks_back && layer.window.output_pixels() == tokens && std::ranges::none_of(layer.steps, is_pool),
        "generate needs a decoder, in which only causal attention joins tokens, but '{}' joins them "
        "otherwise",
        layer.operators.front().name);
  }

  for (Transfer& input : device.inputs)
    input = {input.stream, made.row_of(input.value, device.streams[input.stream].channels, tokens), 1};
  Transfer& output = device.outputs.front();
  Value row = host.values[logits];
  row.type.shape = {1, device.streams[output.stream].channels};
  output = {output.stream, model.host.values.add(std::move(row)), 1};
  for (Stream& stream : device.streams) stream.pixels = 1;
  for (Layer& layer : device.layers) {
    layer.window = Window::identity(1);
    layer.macs /= tokens;
    if (!layer.attention) continue;
    Attention& attention = *layer.attention;
    attention.queries = 1;
    // The mapping and its figures are for the mean token after the prompt.
    attention.keys = (std::min(std::ssize(prompt.tokens) + 1, prompt.fed_tokens()) + prompt.fed_tokens()) / 2;
    attention.cache_tokens = prompt.cache_tokens();
    layer.macs = attention.macs();
    if (attention.bias_heads > 0) widen_bias(model.host, device, layer, attention);
  }
  made.call(device);
  model.devices = {std::move(device)};
  model.host_macs = 0;
  model.fidelity.reset();
  return model;
}

}  // namespace tilecast
