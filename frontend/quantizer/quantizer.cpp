#include "frontend/quantizer/quantizer.hpp"

#include <algorithm>

#include "frontend/quantizer/groups.hpp"
#include "frontend/quantizer/realize.hpp"
#include "frontend/quantizer/tokens.hpp"
#include "frontend/quantizer/upgrade.hpp"
#include "mapper/graph_shaper/graph_shaper.hpp"
#include "mapper/operator_parser/operator_parser.hpp"
#include "mapper/operator_parser/token_rounding.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// Weights alone may be quantized.
void require_float(const Graph& origin) {
  if (const Node* node = first_quantized_node(origin))
    refuse("it is quantized already, as {} shows; scales and bits can be given only to a float model",
           node_place(*node));
}

/// Leaves `written` with plain nodes that can hold scales, and gives its origin graph.
Graph prepare(Graph& written) {
  const Graph origin = parse_and_simplify(written);
  upgrade(written, origin);
  return parse_and_simplify(written);
}

/// Splits the products of both graphs, if the options or their config ask for groups.
QuantizeOptions with_groups(Graph& written, Graph& origin, QuantizeOptions options) {
  if (const auto& config = options.config) {
    require(!options.weight_group || options.weight_group == config->weight_group,
            "--weight-group differs from the quant config's weight_group; leave it out");
    options.weight_group = config->weight_group;
  }
  if (!options.weight_group) return options;
  require(!options.static_scales && is_sequence_model(origin),
          "weights in groups need a scale for each token, which only a transformer or a recurrent model has, "
          "and not with --static-scales");
  options = split_into_groups(written, origin, std::move(options));
  origin = parse_and_simplify(written);
  return options;
}

Annotation annotate_with(const TokenPlan& tokens, const Graph& written, const Graph& origin,
                         const QuantizeOptions& options, bool calibrates) {
  if (tokens.empty()) return annotate(written, origin, origin, options, calibrates);
  Graph planned = written;
  // What it adds gets ids that `origin` lacks.
  planned.values.resize(origin.values.size());
  tokens.write(planned);
  return annotate(written, origin, parse_operators(std::move(planned)), options, calibrates);
}

/// An output that the file does not declare has only its rank fixed, since the inputs' sizes may not be.
void declare_outputs(OnnxModel& file, const Graph& origin) {
  for (const GraphOutput& output : origin.outputs) {
    const TensorType& type = origin.values[output.value].type;
    DeclaredInput& declared =
        file.outputs.try_emplace(output.name, DeclaredInput{output.name, type.dtype}).first->second;
    if (!declared.dimensions) declared.dimensions.emplace(type.rank());
  }
}

}  // namespace

QuantizerReport quantize_model(OnnxModel& file, Feeds& feeds, bool calibrates, Purpose purpose,
                               const QuantizeOptions& asked) {
  QuantizerReport report;
  Graph origin = parse_origin(file, feeds, calibrates ? Purpose::kValuesOnHost : purpose, report.notes);
  declare_outputs(file, origin);
  require_float(origin);
  origin = prepare(file.graph);
  const QuantizeOptions options = with_groups(file.graph, origin, asked);

  TokenPlan tokens(origin, options);
  Annotation annotation = annotate_with(tokens, file.graph, origin, options, calibrates);
  if (calibrates) {
    feeds.require_all_or_none();
    calibrate(annotation, origin, feeds, options);
    tokens.calibrate(feeds, options);
    for (const std::string& note : feeds.notes()) report.notes.push_back(note);
  }
  std::vector<std::string> missing;
  for (const ValueId id : annotation.uncalibrated()) missing.push_back(origin.values[id].name);
  if (options.config) {
    require(missing.empty(),
            "the quant config ({}) has no scale for these tensors, where tiles must round: {}; add them, or "
            "give --calib too",
            options.config->kind, some_names(missing));
    report.notes.insert(report.notes.end(), options.config->notes.begin(), options.config->notes.end());
  } else if (!calibrates) {
    require(purpose == Purpose::kTimingOnly,
            "bits and rounding need scales; give --calib FRAMES or --quant CONFIG, or use --timing-only");
    file.has_made_up_scales = true;
    report.notes.emplace_back(
        "the model is float; it is mapped with made-up scales, at the bits that were asked for");
  }
  report.notes.insert(report.notes.end(), annotation.notes.begin(), annotation.notes.end());
  if (annotation.weights.empty() && tokens.empty())
    report.notes.emplace_back("the model has no weights that tiles can hold");

  tokens.settle(annotation);
  const std::map<ValueId, std::string> rounded = realize(file.graph, origin, annotation);
  if (!tokens.empty()) tokens.write(file.graph);
  QuantConfig config = annotation.config(origin);
  tokens.describe(config);
  config.weight_group = options.weight_group;
  report.config = own_config_text(config);
  if (options.measures_noise && calibrates)
    report.noise = measure_noise(annotation, origin, parse_operators(file.graph), rounded, feeds, options);
  return report;
}

Graph with_made_up_scales(Graph written) {
  const Graph origin = prepare(written);
  const TokenPlan tokens(origin, {});
  realize(written, origin, annotate_with(tokens, written, origin, {}, false));
  if (!tokens.empty()) tokens.write(written);
  return parse_operators(std::move(written));
}

}  // namespace tilecast
