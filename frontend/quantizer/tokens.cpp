#include "frontend/quantizer/tokens.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontend/quantizer/calibrate.hpp"
#include "frontend/quantizer/editor.hpp"
#include "frontend/quantizer/realize.hpp"
#include "mapper/operator_parser/token_rounding.hpp"
#include "ops/operator.hpp"
#include "ops/recurrent.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

ValueId write_rounding(Editor& editor, const Graph& written, ValueId x, const std::vector<float>& factors,
                       int64_t bits) {
  const std::string name = written.values[x].name;
  const auto add = [&](const char* type, std::vector<std::optional<ValueId>> inputs, const char* ending,
                       Attributes attributes = {}) {
    return editor.node(type, std::move(inputs), editor.value(name + ending), std::move(attributes));
  };
  const auto number = [&](const char* ending, double value) {
    return editor.constant(name + ending, Tensor::filled(DType::kFloat32, {}, value));
  };
  if (!factors.empty())
    x = add("Div",
            {x, editor.constant(name + "_smoothing",
                                Tensor::from(DType::kFloat32, {std::ssize(factors)}, factors))},
            "_smoothed");
  const ValueId sizes = add("Abs", {x}, "_sizes");
  constexpr int64_t kOpsetWithAxesInput = 18;
  const ValueId peak =
      written.opset < kOpsetWithAxesInput
          ? add("ReduceMax", {sizes}, "_peak", {{"axes", ints_attribute({-1})}})
          : add("ReduceMax", {sizes, editor.constant(name + "_axes", Tensor::filled(DType::kInt64, {1}, -1))},
                "_peak");
  const ValueId step = add("Div", {peak, number("_highest", CodeRange::of(bits, true).high)}, "_step");
  const ValueId scale = add("Max", {step, number("_least_scale", kLeastTokenScale)}, "_scale");
  return add("Mul", {add("Round", {add("Div", {x, scale}, "_scaled")}, "_codes"), scale}, "_rounded");
}

}  // namespace

std::optional<int64_t> summed_axis(const Graph& origin, const Node& node) {
  if (node.type != "MatMul" && node.type != "Gemm") return std::nullopt;
  const NodeView view(origin, node);
  const Operator op = bind_operator(origin, node);
  const auto* product = std::get_if<form::Product>(&op.form);
  if (product == nullptr || product->weights_input != 1 || product->input_axis + 1 != view.rank(0) ||
      view.rank(1) != 2 || view.type(0).dtype != DType::kFloat32 || view.type(1).count() == 0)
    return std::nullopt;
  return 1 - product->weight_axis;
}

TokenPlan::TokenPlan(const Graph& origin, const QuantizeOptions& options) : origin_(origin) {
  if (options.static_scales || !is_sequence_model(origin)) return;
  std::map<std::string, const OperatorConfig*> entries;
  if (const auto& config = options.config) {
    for (const OperatorConfig& entry : config->operators) entries[entry.name] = &entry;
  }
  for (const Node& node : origin.nodes) {
    const NodeView view(origin, node);
    const bool is_cell = recurrent::fits_tiles(node.type, view) && view.type(0).dtype == DType::kFloat32;
    const OperatorConfig* entry = entries.contains(node.name) ? entries.at(node.name) : nullptr;
    const bool is_listed = entry != nullptr && entry->tokens && !entry->is_float;
    const bool can = is_cell || summed_axis(origin, node);
    require(can || !is_listed,
            "the quant config rounds the tokens of {}, which does not multiply tokens by fixed weights",
            node_place(node));
    const auto names = [&](const std::string& name) { return name == node.name || name == node.type; };
    if (!can || (options.config && !is_listed) || std::ranges::any_of(options.float_operators, names))
      continue;
    Input& input = inputs_[view.id(0)];
    input.nodes.push_back(&node);
    // Weights that have codes keep them.
    input.is_smoothed = input.is_smoothed && !is_cell && !view.value(1).quantization;
    if (is_cell) cell_weights_[node.name] = {.per_channel = !options.per_tensor};
    if (is_listed) take_config(node, *entry, input);
  }
}

void TokenPlan::take_config(const Node& node, const OperatorConfig& entry, Input& input) {
  const OperatorConfig::Tokens tokens = entry.tokens.value_or(OperatorConfig::Tokens());
  input.bits = input.nodes.size() == 1 ? tokens.bits : std::max(input.bits, tokens.bits);
  if (entry.weight && cell_weights_.contains(node.name)) cell_weights_[node.name] = *entry.weight;
  if (tokens.smoothing.empty()) return;
  const int64_t channels = NodeView(origin_, node).shape(0).back();
  require(std::ssize(tokens.smoothing) == channels &&
              (input.factors.empty() || input.factors == tokens.smoothing),
          "the quant config's smoothing for {} must have {} numbers, and be the same for all nodes that read "
          "its input",
          node_place(node), channels);
  input.factors = tokens.smoothing;
}

void TokenPlan::calibrate(const Feeds& frames, const QuantizeOptions& options) {
  std::set<ValueId> open;
  for (const auto& [id, input] : inputs_) {
    if (input.is_smoothed && input.factors.empty()) open.insert(id);
  }
  for (const auto& [id, peaks] : channel_peaks(origin_, open, frames, options)) {
    Input& input = inputs_.at(id);
    std::vector<float> weights(peaks.size());
    for (const Node* node : input.nodes)
      raise_peaks(weights, NodeView(origin_, *node).constant(1), summed_axis(origin_, *node).value_or(0));
    // A channel that happened to be quiet must not be raised so far that it sets the scale when it is not.
    const auto floor_of = [](const std::vector<float>& all) {
      return static_cast<float>(std::max(
          1e-20, std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(8 * all.size())));
    };
    const float least_peak = floor_of(peaks);
    const float least_weight = floor_of(weights);
    for (size_t channel = 0; channel < peaks.size(); ++channel)
      input.factors.push_back(std::sqrt(std::max(peaks[channel], least_peak)) /
                              std::sqrt(std::max(weights[channel], least_weight)));
  }
}

void TokenPlan::settle(Annotation& annotation) {
  for (auto& [id, input] : inputs_) {
    // A tensor is rounded once, to as many bits as any of its readers wants.
    int64_t bits = 0;
    for (const Node* node : input.nodes) {
      const Annotation::Bits chosen = annotation.chosen_bits[node->name];
      bits = std::max(bits, chosen.input.value_or(input.bits));
      if (chosen.weights && cell_weights_.contains(node->name))
        cell_weights_[node->name].bits = chosen.weights;
      if (input.is_smoothed && !input.factors.empty()) annotation.smoothing[node->name] = input.factors;
    }
    input.bits = bits;
  }
}

void TokenPlan::write(Graph& written) const {
  std::map<std::string, std::pair<ValueId, const Node*>> readers;
  for (const auto& [id, input] : inputs_) {
    for (const Node* node : input.nodes) readers[node->name] = {id, node};
  }
  Editor editor(written);
  std::map<ValueId, ValueId> rounded;
  for (Node& node : editor.old_nodes()) {
    if (const auto reader = readers.find(node.name); reader != readers.end()) {
      const Input& input = inputs_.at(reader->second.first);
      const NodeView parsed(origin_, *reader->second.second);
      // Without calibration it is smoothed by ones, so that it takes the same steps.
      std::vector<float> factors = input.factors;
      factors.resize(input.is_smoothed ? parsed.shape(0).back() : 0, 1);
      const auto [entry, is_new] = rounded.try_emplace(reader->second.first);
      if (is_new)
        entry->second = write_rounding(editor, written, NodeView(written, node).id(0), factors, input.bits);
      node.inputs[0] = entry->second;
      for (size_t matrix = recurrent::kW; cell_weights_.contains(node.name) && matrix <= recurrent::kR;
           ++matrix) {
        const Tensor weights = parsed.constant(matrix);
        at_place(node_place(node), [&] { require_finite_weights(weights); });
        const Quantization grid = weight_grid(cell_weights_.at(node.name), weights, 1);
        node.inputs[matrix] = write_codes(editor, parsed.value(matrix).name, quantize(weights, grid), grid);
      }
    }
    editor.keep(std::move(node));
  }
  remove_dead_nodes(written);
}

void TokenPlan::describe(QuantConfig& config) const {
  for (const auto& [id, input] : inputs_) {
    for (const Node* node : input.nodes) {
      auto entry = std::ranges::find(config.operators, node->name, &OperatorConfig::name);
      if (entry == config.operators.end()) entry = config.operators.insert(entry, {node->name, node->type});
      entry->tokens = {.bits = input.bits,
                       .smoothing = node == input.nodes.front() ? input.factors : std::vector<float>()};
      if (cell_weights_.contains(node->name)) entry->weight = cell_weights_.at(node->name);
    }
  }
}

}  // namespace tilecast
