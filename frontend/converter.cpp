#include "frontend/converter.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "frontend/quantizer/quantizer.hpp"
#include "mapper/operator_parser/operator_parser.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// The values that nodes read as weights or statistics, at once or through nodes that only prepare them.
std::set<ValueId> weight_values(const Graph& graph) {
  const std::set<std::string> weighted = {
      "BatchNormalization", "Conv",   "ConvTranspose", "Gemm",       "InstanceNormalization",
      "LayerNormalization", "MatMul", "PRelu",         "QLinearConv"};
  const std::set<std::string> preparing = {"Cast",    "DequantizeLinear", "Identity", "QuantizeLinear",
                                           "Reshape", "Transpose",        "Unsqueeze"};
  std::set<ValueId> weights;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool prepares =
        preparing.contains(node->type) && weights.contains(node->outputs[0].value_or(ValueId(-1)));
    if (!prepares && !weighted.contains(node->type)) continue;
    for (size_t input = prepares ? 0 : 1; input < node->inputs.size(); ++input) {
      if (const auto id = node->inputs[input]) weights.insert(*id);
    }
  }
  return weights;
}

class Converter {
 public:
  Converter(OnnxModel& file, Feeds& feeds, const ConvertOptions& options, std::vector<std::string>& notes)
      : file_(file), graph_(file_.graph), feeds_(feeds), options_(options), notes_(notes) {}

  Graph read() {
    for (size_t i = 0; i < feeds_.size(); ++i) graph_.values[graph_.inputs[i]].type = feeds_.type(i);
    std::ranges::move(std::exchange(file_.notes, {}), std::back_inserter(notes_));
    if (graph_.opset > kNewestOpset)
      notes_.push_back(fmt::format("opset {} is newer than this version knows; it is read as {}",
                                   graph_.opset, kNewestOpset));
    for (size_t input = feeds_.size(); input-- > 0;) {
      if (feeds_.is_fixed(input)) make_constant(input, feeds_.constant(input));
    }
    blank_weight_inputs();
    require(options_.purpose == Purpose::kTimingOnly || file_.blank_reason.empty(),
            "{}; supply the weights, or use --timing-only", file_.blank_reason);
    if (options_.custom_counts) hide_unknown_operators(*options_.custom_counts);
    return parse();
  }

  Converted run() {
    Graph origin = read();

    ShapeOptions shaping = options_.shaping;
    if (shaping.after_pass) shaping.after_pass("origin", origin);
    const bool is_float = needs_scales(origin);
    require(!is_float || options_.purpose != Purpose::kValuesOnChip,
            "it is a float model, and tiles compute in int8; give --calib FRAMES or --quant CONFIG, or use "
            "--timing-only");
    const bool makes_up_scales = is_float && options_.purpose == Purpose::kTimingOnly;
    std::optional<Graph> rounded = makes_up_scales ? as_if_calibrated() : std::nullopt;
    graph_ = {};
    shaping.assume_int8 = makes_up_scales && !rounded;
    Model model = shape_graph(rounded ? std::move(*rounded) : origin, shaping);
    model.no_values_reason = (makes_up_scales || file_.has_made_up_scales) && file_.blank_reason.empty()
                                 ? "it is a float model"
                                 : file_.blank_reason;
    model.has_made_up_weights = !file_.blank_reason.empty();
    if (makes_up_scales)
      notes_.emplace_back("the model is float; it is mapped as if it were calibrated to int8");
    if (!file_.blank_reason.empty())
      notes_.push_back(file_.blank_reason + "; only the shapes of weights are used");
    return {std::move(origin), std::move(model), std::move(notes_)};
  }

 private:
  /// A model that the quantizer would refuse, as for a weight that is NaN, can still be timed.
  std::optional<Graph> as_if_calibrated() {
    try {
      return with_made_up_scales(graph_);
    } catch (const InputError& error) {
      notes_.push_back(
          fmt::format("it cannot be quantized, so every tensor is taken to be rounded: {}", error.what()));
      return std::nullopt;
    }
  }

  void make_constant(size_t input, const Tensor& tensor) {
    Value& value = graph_.values[graph_.inputs[input]];
    value.type = tensor.type();
    value.constant = tensor;
    graph_.inputs.erase(graph_.inputs.begin() + static_cast<ptrdiff_t>(input));
    file_.inputs.erase(file_.inputs.begin() + static_cast<ptrdiff_t>(input));
    feeds_.remove(input);
  }

  /// A model that was exported without its parameters lists them as inputs, after the real ones.
  void blank_weight_inputs() {
    const std::set<ValueId> weights = weight_values(graph_);
    const auto is_open = [&](size_t input) {
      return !feeds_.is_given(input) && feeds_.type(input).dtype != DType::kInt64;
    };
    size_t first = 1;
    while (first < feeds_.size() &&
           !(is_open(first) && weights.contains(graph_.inputs[first]) && is_parameter_shaped(first)))
      ++first;
    if (first >= feeds_.size()) return;
    file_.blank_reason = fmt::format("the weights are inputs with no data, such as '{}'",
                                     graph_.values[graph_.inputs[first]].name);
    for (size_t input = feeds_.size(); input-- > 1;) {
      const TensorType type = feeds_.type(input);
      // After the first weight, an input that has no batch axis is a bias or a scale.
      const bool is_weight =
          weights.contains(graph_.inputs[input]) || type.rank() <= 1 || (input > first && type.shape[0] != 1);
      if (is_open(input) && is_weight) make_constant(input, Tensor::filled(type.dtype, type.shape, 1));
    }
  }

  /// Not a stack of matrices, as the keys that an attention layer is given are.
  bool is_parameter_shaped(size_t input) const {
    return feeds_.type(input).rank() <= 2 || std::ranges::none_of(graph_.nodes, [&](const Node& node) {
             return node.type == "MatMul" &&
                    std::ranges::count(node.inputs, std::optional(graph_.inputs[input])) > 0;
           });
  }

  void hide_unknown_operators(const CustomCounts& counts) {
    std::map<std::string, std::vector<std::string>> uncounted;
    std::vector<std::string> unshaped;
    for (Node& node : graph_.nodes) {
      if (is_known_operator(node.type)) continue;
      std::vector<std::optional<TensorType>> types;
      for (const auto& output : node.outputs) {
        const bool recorded = output && file_.recorded_types.contains(*output);
        types.push_back(recorded ? std::optional(file_.recorded_types.at(*output)) : std::nullopt);
        if (output && !recorded) unshaped.push_back("'" + graph_.values[*output].name + "'");
      }
      auto count = counts.find(node.type);
      if (count == counts.end()) count = counts.find(split(node.type, '.').back());
      if (count == counts.end()) uncounted[node.type].push_back("'" + node.name + "'");
      make_opaque(node, types, count == counts.end() ? CustomCount() : count->second);
    }
    for (const auto& [type, names] : uncounted) {
      notes_.push_back(
          fmt::format("cannot count {} ({}): it is left out of the MACs; --rules FILE can give a count", type,
                      join(names)));
    }
    if (!unshaped.empty())
      notes_.push_back(
          fmt::format("no shape is recorded for {}; each is taken to have that of its node's first input",
                      join(unshaped)));
  }

  Graph parse() {
    for (;;) {
      try {
        return parse_operators(graph_);
      } catch (const InputsDecideShape& need) {
        require(!need.inputs.empty(), "{}: its shape depends on values that cannot be computed in advance",
                need.place);
        for (const ValueId id : need.inputs)
          fix_input(std::ranges::find(graph_.inputs, id) - graph_.inputs.begin(), need.place);
      }
    }
  }

  void fix_input(size_t input, const std::string& place) {
    const std::string name = graph_.values[graph_.inputs[input]].name;
    require(feeds_.type(input).count() <= kLongestList,
            "{}: its shape depends on the data in input '{}', but shapes must be the same in every frame",
            place, name);
    make_constant(input, at_place(fmt::format("{}: input '{}' decides its shape", place, name),
                                  [&] { return feeds_.constant(input); }));
    notes_.push_back(fmt::format("input '{}' decides a shape, so it is taken as a constant", name));
  }

  OnnxModel& file_;
  Graph& graph_;
  Feeds& feeds_;
  const ConvertOptions& options_;
  std::vector<std::string>& notes_;
};

}  // namespace

Converted convert(OnnxModel file, Feeds& feeds, const ConvertOptions& options) {
  std::vector<std::string> notes;
  return Converter(file, feeds, options, notes).run();
}

Graph parse_origin(OnnxModel& file, Feeds& feeds, Purpose purpose, std::vector<std::string>& notes) {
  const ConvertOptions options{purpose};
  return Converter(file, feeds, options, notes).read();
}

}  // namespace tilecast
