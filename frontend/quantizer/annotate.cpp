#include "frontend/quantizer/annotate.hpp"

#include <algorithm>
#include "ir/text.hpp"
#include "mapper/graph_shaper/lanes.hpp"
#include "ops/operator.hpp"

namespace tilecast {
namespace {

/// What --weight-bits or --activation-bits asks for.
class BitChoices {
 public:
  BitChoices(const std::vector<std::string>& words, const char* flag, const std::vector<PlannedLayer>& layers)
      : chosen_(layers.size()) {
    // Names override types, and types the choice for all.
    for (const int round : {0, 1, 2}) {
      for (const std::string& word : words) {
        const size_t equals = word.rfind('=');
        const int64_t bits = parse_integer(word.substr(equals + 1)).value_or(0);
        require(bits >= kFewestBits && bits <= 8, "{} is '{}', but must be N or NODE=N, with N from {} to 8",
                flag, word, kFewestBits);
        const std::string name = equals == std::string::npos ? "" : word.substr(0, equals);
        std::vector<std::string> known;
        for (size_t layer = 0; layer < layers.size(); ++layer) {
          for (const FusedNode& node : layers[layer].operators) {
            known.insert(known.end(), {node.name, node.type});
            if (name == (round == 0 ? "" : round == 1 ? node.type : node.name)) chosen_[layer] = bits;
          }
        }
        if (!name.empty() && std::ranges::count(known, name) == 0)
          refuse("{} {}: no node on tiles has that name or type{}", flag, word, did_you_mean(name, known));
      }
    }
  }

  std::optional<int64_t> of(size_t layer) const { return chosen_[layer]; }

 private:
  std::vector<std::optional<int64_t>> chosen_;
};

class Annotator {
 public:
  Annotator(const Graph& written, const Graph& origin, const QuantizeOptions& options)
      : written_(written),
        origin_(origin),
        options_(options),
        config_(options.config.value_or(QuantConfig())),
        producers_(written.producers()) {
    for (const Node& node : origin.nodes) nodes_[node.name] = &node;
  }

  Annotation run() {
    read_tensors();
    read_operators();
    choose_float_nodes();
    made_.found = find_sites(origin_, {made_.float_nodes.begin(), made_.float_nodes.end()});
    const std::vector<PlannedLayer>& layers = made_.found.layers;
    const BitChoices weight_bits(options_.weight_bits, "--weight-bits", layers);
    const BitChoices activation_bits(options_.activation_bits, "--activation-bits", layers);
    for (size_t layer = 0; layer < layers.size(); ++layer) {
      const auto node = nodes_.find(layers[layer].operators.front().name);
      if (node != nodes_.end() && weights_of(*node->second))
        add_weights(*node->second, weight_bits.of(layer));
    }
    for (const auto& [id, tensor] : given_) {
      const Value& value = origin_.values[id];
      if (tensor.rounds && !value.constant && value.type.dtype == DType::kFloat32)
        made_.found.sites.try_emplace(id, Site{id});
    }
    for (const auto& [id, site] : made_.found.sites) add_activation(id, site, activation_bits);
    note("these have a type that tiles lack, and so stay float, on the host: ", other_types_);
    note("the config has no scale for the weights of these, which are given their own: ", unlisted_weights_);
    return std::move(made_);
  }

 private:
  void note(const std::string& text, const std::vector<std::string>& names) {
    if (!names.empty()) made_.notes.push_back(text + some_names(names));
  }

  /// The input of the node that makes the value, if that is one of these types.
  std::optional<ValueId> before(ValueId id, const std::set<std::string>& types) const {
    const std::optional<size_t> producer = producers_.has(id) ? producers_[id] : std::nullopt;
    return producer && types.contains(written_.nodes[*producer].type) ? written_.nodes[*producer].inputs[0]
                                                                      : std::nullopt;
  }

  void read_tensors() {
    std::map<std::string, ValueId> ids;
    for (const ValueId id : written_.values.ids()) ids.emplace(written_.values[id].name, id);
    std::vector<std::string> unknown;
    for (const auto& [name, tensor] : config_.tensors) {
      if (!ids.contains(name)) unknown.push_back(name);
      if (!ids.contains(name)) continue;
      // The parser drops these nodes, and goes by their inputs.
      ValueId id = ids.at(name);
      while (const auto source = before(id, {"Identity", "Dropout"})) id = *source;
      id == ids.at(name) ? void(given_[id] = tensor) : void(given_.emplace(id, tensor));
    }
    if (unknown.empty()) return;
    require(!config_.is_ours && unknown.size() < config_.tensors.size(),
            "the quant config names tensors that the model lacks: {}; is it for this model?",
            some_names(unknown));
    note("the quant config names tensors that the model lacks, which are passed over: ", unknown);
  }

  void read_operators() {
    std::vector<std::string> names;
    for (const Node& node : origin_.nodes) names.push_back(node.name);
    for (const OperatorConfig& entry : config_.operators) {
      if (!nodes_.contains(entry.name))
        refuse("the quant config names the node '{}', which the model lacks{}", entry.name,
               did_you_mean(entry.name, names));
      const Node& node = *nodes_.at(entry.name);
      require(!entry.weight || weights_of(node),
              "the quant config has weights for {}, which multiplies by none", node_place(node));
      if (entry.weight) own_weights_[node.name] = {*entry.weight};
      if (entry.is_float) made_.float_nodes.insert(node.name);
      for (const auto& [number, encoding] : entry.outputs) {
        const std::optional<ValueId> output =
            number < node.outputs.size() ? node.outputs[number] : std::nullopt;
        if (!output)
          refuse("the quant config has output {} of {}, which has no such", number, node_place(node));
        given_[*output] = {encoding, true};
      }
    }
  }

  std::optional<ValueId> weights_of(const Node& node) const {
    return std::holds_alternative<form::Product>(bind_operator(origin_, node).form) ? node.inputs[1]
                                                                                    : std::nullopt;
  }

  /// The weights, and then each value that they are only a rearrangement of.
  std::vector<ValueId> weight_sources(const Node& node) const {
    std::vector<ValueId> sources;
    for (auto id = weights_of(node); id; id = before(*id, {"Identity", "Reshape", "Transpose", "Unsqueeze"}))
      sources.push_back(*id);
    return sources;
  }

  const TensorConfig* given_weights(const Node& node) const {
    if (own_weights_.contains(node.name)) return &own_weights_.at(node.name);
    for (const ValueId id : weight_sources(node)) {
      if (given_.contains(id)) return &given_.at(id);
    }
    return nullptr;
  }

  void choose_float_nodes() {
    for (const std::string& name : options_.float_operators) {
      std::vector<std::string> known;
      for (const Node& node : origin_.nodes) {
        known.insert(known.end(), {node.name, node.type});
        if (name == node.name || name == node.type) made_.float_nodes.insert(node.name);
      }
      if (std::ranges::count(known, name) == 0)
        refuse("--float {}: no node has that name or type{}", name, did_you_mean(name, known));
    }
    for (const Node& node : origin_.nodes) {
      const TensorConfig* weights = given_weights(node);
      if (weights == nullptr || !weights->encoding.is_float) continue;
      made_.float_nodes.insert(node.name);
      if (!weights->other_type.empty())
        other_types_.push_back(fmt::format("{} ({} weights)", node.name, weights->other_type));
    }
  }

  /// The options override the config. A grid that they rule out gives way to one of the same reach.
  Encoding overridden(Encoding encoding, std::optional<int64_t> bits) const {
    if (const auto grid = encoding.grid) {
      if (bits.value_or(grid->bits()) == grid->bits()) return encoding;
      encoding.interval = interval_of(*grid);
      encoding.symmetric = grid->zero_points[0] == 0 && grid->codes().low < 0;
      encoding.grid.reset();
    }
    if (bits) encoding.bits = bits;
    encoding.symmetric |= options_.symmetric;
    encoding.power_of_two |= options_.power_of_two;
    return encoding;
  }

  void add_weights(const Node& node, std::optional<int64_t> bits) {
    const TensorConfig* given = given_weights(node);
    Encoding encoding = overridden(given != nullptr ? given->encoding : Encoding(), bits);
    for (const ValueId id : weight_sources(node)) {
      const auto stored = options_.stored_bits.find(written_.values[id].name);
      if (!encoding.bits && stored != options_.stored_bits.end()) encoding.bits = stored->second;
    }
    encoding.per_channel &= !options_.per_tensor;
    encoding.least_error |= options_.method == Method::kLeastError;
    const bool lists_weights = std::ranges::any_of(
        given_, [&](const auto& entry) { return written_.values[entry.first].constant.has_value(); });
    if (given == nullptr && (lists_weights || !own_weights_.empty())) unlisted_weights_.push_back(node.name);
    made_.weights[node.name] = encoding;
  }

  /// Tools list a scale on either side of a MaxPool or a Reshape, or on both.
  const TensorConfig* given_near(ValueId id) const {
    const std::map<ValueId, ValueId>& chosen_from = made_.found.chosen_from;
    for (ValueId up = id;; up = chosen_from.at(up)) {
      if (given_.contains(up)) return &given_.at(up);
      if (!chosen_from.contains(up)) break;
    }
    for (const auto& [down, source] : chosen_from) {
      if (source == id && given_.contains(down)) return &given_.at(down);
    }
    return nullptr;
  }

  void add_activation(ValueId id, const Site& site, const BitChoices& choices) {
    if (site.leader != id && !given_.contains(id)) return;
    const TensorConfig* given = given_near(id);
    const std::string& name = origin_.values[id].name;
    Encoding encoding = given != nullptr ? given->encoding : Encoding();
    if (given != nullptr && !given->other_type.empty())
      other_types_.push_back(fmt::format("{} ({})", name, given->other_type));
    require(!encoding.grid || encoding.grid->scales.size() == 1,
            "the quant config has a scale for each channel of '{}', but tiles take one for an activation",
            name);
    // A tensor is rounded once, to as many bits as any of its readers wants.
    std::optional<int64_t> bits;
    const std::set<size_t>& readers = made_.found.sites.at(site.leader).readers;
    if (std::ranges::any_of(readers, [&](size_t layer) { return choices.of(layer).has_value(); })) {
      const int64_t otherwise = encoding.grid ? encoding.grid->bits() : encoding.bits.value_or(8);
      for (const size_t layer : readers)
        bits = std::max(bits.value_or(0), choices.of(layer).value_or(otherwise));
    }
    encoding = overridden(encoding, bits);
    if (site.is_softmax && (given == nullptr || !given->rounds) && !encoding.is_float)
      encoding.grid = softmax_grid();
    made_.activations[id] = encoding;
  }

  const Graph& written_;
  const Graph& origin_;
  const QuantizeOptions& options_;
  QuantConfig config_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  std::map<std::string, const Node*> nodes_;
  std::map<ValueId, TensorConfig> given_;
  std::map<std::string, TensorConfig> own_weights_;
  std::vector<std::string> other_types_;
  std::vector<std::string> unlisted_weights_;
  Annotation made_;
};

}  // namespace

std::vector<ValueId> Annotation::uncalibrated() const {
  std::vector<ValueId> ids;
  for (const auto& [id, encoding] : activations) {
    if (!encoding.is_float && !encoding.grid && !encoding.interval) ids.push_back(id);
  }
  return ids;
}

std::map<ValueId, Quantization> Annotation::grids() const {
  std::map<ValueId, Quantization> all;
  for (const auto& [id, site] : found.sites) {
    const Encoding& encoding = activations.at(activations.contains(id) ? id : site.leader);
    if (!encoding.is_float) all[id] = activation_grid(encoding);
  }
  return all;
}

QuantConfig Annotation::config(const Graph& origin) const {
  QuantConfig config;
  for (const ValueId id : origin.inputs) {
    if (activations.contains(id)) config.tensors[origin.values[id].name] = {activations.at(id)};
  }
  for (const Node& node : origin.nodes) {
    OperatorConfig entry{node.name, node.type, float_nodes.contains(node.name)};
    if (weights.contains(node.name)) entry.weight = weights.at(node.name);
    for (size_t number = 0; number < node.outputs.size(); ++number) {
      const auto output = activations.find(node.outputs[number].value_or(ValueId(-1)));
      if (output != activations.end()) entry.outputs[number] = output->second;
    }
    if (entry.is_float || entry.weight || !entry.outputs.empty())
      config.operators.push_back(std::move(entry));
  }
  return config;
}

Annotation annotate(const Graph& written, const Graph& origin, const QuantizeOptions& options) {
  return Annotator(written, origin, options).run();
}

}  // namespace tilecast
