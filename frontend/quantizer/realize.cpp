#include "frontend/quantizer/realize.hpp"

#include <algorithm>
#include <cmath>

#include "frontend/quantizer/editor.hpp"
#include "ops/operator.hpp"

namespace tilecast {
namespace {

/// A bias stays this far below what the accumulator holds.
constexpr double kMostBias = 1 << 29;

struct Parameters {
  ValueId scale;
  ValueId zero_point;
  Attributes axis;
};

Parameters write_parameters(Editor& editor, const std::string& name, const Quantization& grid) {
  const Shape shape = grid.axis ? Shape{std::ssize(grid.scales)} : Shape();
  return {editor.constant(name + "_scale", Tensor::from(DType::kFloat32, shape, grid.scales)),
          editor.constant(name + "_zero_point", Tensor::from(grid.storage, shape, grid.zero_points)),
          grid.axis ? Attributes{{"axis", int_attribute(*grid.axis)}} : Attributes()};
}

ValueId write_dequantize(Editor& editor, const std::string& name, ValueId codes, const Quantization& grid,
                         const Parameters& by, std::optional<ValueId> output = std::nullopt) {
  if (const auto range = grid.narrow) {
    const ValueId low = editor.constant(name + "_lowest", Tensor::filled(grid.storage, {}, range->low));
    const ValueId high = editor.constant(name + "_highest", Tensor::filled(grid.storage, {}, range->high));
    codes = editor.node("Clip", {codes, low, high}, editor.value(name + "_narrowed"));
  }
  return editor.node("DequantizeLinear", {codes, by.scale, by.zero_point},
                     output ? *output : editor.value(name + "_rounded"), by.axis);
}

/// A matrix times a factor for each index of an axis.
Tensor scaled_along(const Tensor& matrix, int64_t axis, const std::vector<float>& factors) {
  Tensor scaled(DType::kFloat32, matrix.shape());
  const auto* from = matrix.data<float>();
  auto* to = scaled.writable<float>();
  const int64_t columns = matrix.shape()[1];
  for (int64_t row = 0; row < matrix.shape()[0]; ++row) {
    for (int64_t column = 0; column < columns; ++column) *to++ = *from++ * factors[axis == 0 ? row : column];
  }
  return scaled;
}

class Realizer {
 public:
  Realizer(Graph& graph, const Graph& origin, const Annotation& annotation)
      : graph_(graph), origin_(origin), annotation_(annotation), grids_(annotation.grids()), editor_(graph) {
    for (const Node& node : origin.nodes) parsed_[node.name] = &node;
  }

  std::map<ValueId, std::string> run() {
    for (const ValueId id : graph_.inputs) {
      if (grids_.contains(id)) round(id, id, std::nullopt);
    }
    for (Node& node : editor_.old_nodes()) add(node);
    remove_dead_nodes(graph_);
    return std::move(names_);
  }

 private:
  void add(Node node) {
    for (auto& input : node.inputs) {
      if (input && rounded_.contains(*input)) input = rounded_.at(*input);
    }
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      if (annotation_.edges.contains({node.name, input})) node.inputs[input] = rounded_for(node, input);
    }
    if (annotation_.weights.contains(node.name)) at_place(node_place(node), [&] { add_weights(node); });
    std::vector<std::pair<ValueId, ValueId>> sites;
    for (auto& output : node.outputs) {
      if (!output || !grids_.contains(*output)) continue;
      // An output of the model keeps its name, so the value before the rounding needs another.
      const bool leaves = std::ranges::count(graph_.outputs, *output, &GraphOutput::value) > 0;
      output =
          sites
              .emplace_back(*output, leaves ? editor_.value(graph_.values[*output].name + "_float") : *output)
              .second;
    }
    editor_.keep(std::move(node));
    for (const auto& [site, real] : sites)
      round(site, real, site == real ? std::nullopt : std::optional(site));
  }

  ValueId add_rounding(const std::string& name, ValueId real, const Quantization& grid,
                       std::optional<ValueId> output = std::nullopt) {
    const Parameters by = write_parameters(editor_, name, grid);
    const ValueId codes =
        editor_.node("QuantizeLinear", {real, by.scale, by.zero_point}, editor_.value(name + "_quantized"));
    return write_dequantize(editor_, name, codes, grid, by, output);
  }

  void round(ValueId site, ValueId real, std::optional<ValueId> output) {
    rounded_[site] = add_rounding(std::string(graph_.values[site].name), real, grids_.at(site), output);
    names_[site] = graph_.values[real].name;
  }

  /// A constant stays float, since no crossbar holds it.
  ValueId rounded_for(const Node& node, size_t input) {
    const Quantization grid = activation_grid(annotation_.edges.at({node.name, input}));
    const NodeView parsed(origin_, *parsed_.at(node.name));
    const std::string& name = parsed.value(input).name;
    if (!parsed.is_constant(input)) return add_rounding(name, NodeView(graph_, node).id(input), grid);
    return editor_.constant(name + "_rounded", tilecast::dequantize(quantize(parsed.constant(input), grid),
                                                                    grid, DType::kFloat32));
  }

  /// The scale of a product's input: its own, or that of what it was chosen from.
  std::optional<double> input_scale(const Node& node, size_t input) const {
    if (const auto edge = annotation_.edges.find({node.name, input}); edge != annotation_.edges.end())
      return activation_grid(edge->second).scales[0];
    ValueId id = NodeView(origin_, *parsed_.at(node.name)).id(input);
    while (!grids_.contains(id) && annotation_.found.chosen_from.contains(id))
      id = annotation_.found.chosen_from.at(id);
    return grids_.contains(id) ? std::optional<double>(grids_.at(id).scales[0]) : std::nullopt;
  }

  void add_weights(Node& node) {
    const NodeView view(origin_, *parsed_.at(node.name));
    const auto product = std::get<form::Product>(bind_operator(origin_, *parsed_.at(node.name)).form);
    const Encoding& encoding = annotation_.weights.at(node.name);
    Tensor weights = view.constant(product.weights_input);
    if (const auto factors = annotation_.smoothing.find(node.name); factors != annotation_.smoothing.end())
      weights = scaled_along(weights, 1 - product.weight_axis, factors->second);
    require_finite_weights(weights);
    const std::optional<double> scale = input_scale(node, product.data_input());
    const bool is_by_column =
        !encoding.grid || encoding.grid->axis.value_or(product.weight_axis) == product.weight_axis;
    const bool has_bias = scale && is_by_column && view.has_input(2) &&
                          view.shape(2) == Shape{std::ssize(product.bias)} && product.factor == 1 &&
                          view.real("beta", 1) == 1 && !annotation_.edges.contains({node.name, 2});
    std::vector<double> least_scales;
    for (const double bias : has_bias ? product.bias : std::vector<double>()) {
      require(std::isfinite(bias), "a bias is NaN or infinite");
      least_scales.push_back(std::abs(bias) / scale.value_or(1) / kMostBias);
    }
    const Quantization grid =
        encoding.grid ? *encoding.grid : weight_grid(encoding, weights, product.weight_axis, least_scales);
    node.inputs[product.weights_input] =
        write_codes(editor_, view.value(product.weights_input).name, quantize(weights, grid), grid);
    if (has_bias) add_bias(node, view.value(2).name, product.bias, scale.value_or(1), grid);
  }

  /// A bias that the accumulator's scale cannot hold stays float.
  void add_bias(Node& node, const std::string& name, const std::vector<double>& bias, double input_scale,
                const Quantization& weights) {
    Quantization grid{.storage = DType::kInt32,
                      .scales = {},
                      .zero_points = {},
                      .axis = weights.axis ? std::optional<int64_t>(0) : std::nullopt};
    std::vector<double> codes;
    for (size_t column = 0; column < bias.size(); ++column) {
      const auto scale = static_cast<float>(input_scale * weights.scales[column % weights.scales.size()]);
      if (!(std::abs(codes.emplace_back(std::nearbyint(bias[column] / scale))) < 2 * kMostBias)) return;
      if (column > 0 && !grid.axis) continue;
      grid.scales.push_back(scale);
      grid.zero_points.push_back(0);
    }
    node.inputs[2] =
        write_codes(editor_, name, Tensor::from(DType::kInt32, {std::ssize(codes)}, codes), grid);
  }

  Graph& graph_;
  const Graph& origin_;
  const Annotation& annotation_;
  std::map<ValueId, Quantization> grids_;
  Editor editor_;
  std::map<std::string, const Node*> parsed_;
  /// For each site, what its readers read instead.
  std::map<ValueId, ValueId> rounded_;
  std::map<ValueId, std::string> names_;
};

}  // namespace

std::map<ValueId, std::string> realize(Graph& written, const Graph& origin, const Annotation& annotation) {
  return Realizer(written, origin, annotation).run();
}

ValueId write_codes(Editor& editor, const std::string& name, const Tensor& codes, const Quantization& grid) {
  const ValueId id = editor.constant(name + "_quantized", codes);
  return write_dequantize(editor, name, id, grid, write_parameters(editor, name, grid));
}

void require_finite_weights(const Tensor& weights) {
  require(std::ranges::all_of(weights.to<float>(), [](float weight) { return std::isfinite(weight); }),
          "a weight is NaN or infinite");
}

}  // namespace tilecast
