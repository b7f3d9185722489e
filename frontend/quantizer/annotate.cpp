#include "frontend/quantizer/annotate.hpp"

#include <algorithm>

#include "mapper/graph_shaper/step_builder.hpp"
#include "ops/operator.hpp"
#include "support/text.hpp"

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
  Annotator(const Graph& written, const Graph& origin, const QuantizeOptions& options, bool calibrates)
      : written_(written),
        origin_(origin),
        options_(options),
        calibrates_(calibrates),
        is_complete_(options.config && options.config->is_complete && !calibrates),
        lists_all_weights_(options.config && options.config->lists_all_weights && !calibrates),
        given_(options.config ? match_config(*options.config, written, origin) : Given()),
        producers_(written.producers()) {
    for (const Node& node : origin.nodes) {
      if (const auto product = product_of(origin, node)) products_[node.name] = {&node, *product};
    }
  }

  Annotation run(const Graph& planned) {
    made_.notes = given_.notes;
    choose_float_nodes();
    made_.found = find_sites(planned, {made_.float_nodes.begin(), made_.float_nodes.end()});
    std::erase_if(made_.found.sites, [&](const auto& site) { return !origin_.values.has(site.first); });
    const std::vector<PlannedLayer>& layers = made_.found.layers;
    const BitChoices weight_bits(options_.weight_bits, "--weight-bits", layers);
    const BitChoices activation_bits(options_.activation_bits, "--activation-bits", layers);
    made_.edges = given_.edges;
    for (size_t layer = 0; layer < layers.size(); ++layer) {
      made_.chosen_bits[layers[layer].operators.front().name] = {activation_bits.of(layer),
                                                                 weight_bits.of(layer)};
      const auto product = products_.find(layers[layer].operators.front().name);
      if (product == products_.end()) continue;
      add_weights(*product->second.first, product->second.second, weight_bits.of(layer));
      const auto edge = made_.edges.find({product->first, product->second.second.data_input()});
      if (edge != made_.edges.end()) edge->second = overridden(edge->second, activation_bits.of(layer));
    }
    for (const auto& [id, tensor] : given_.tensors) {
      if (tensor.rounds && origin_.values[id].type.dtype == DType::kFloat32)
        made_.found.sites.try_emplace(id, Site{id});
    }
    for (const auto& [id, site] : made_.found.sites) add_activation(id, site, activation_bits);
    note("these have a type that tiles lack, and so stay float, on the host: ", other_types_);
    note("the config has no scale for the weights of these, which are given their own: ", unlisted_weights_);
    note("the config leaves these in float, so they run on the host; with --calib too, they are quantized: ",
         left_out_);
    note(
        "the config's scales for the weights of these change along the axis that is summed, which a crossbar "
        "cannot do, so they run on the "
        "host; with --weight-bits they are rounded again, by column: ",
        summed_scales_);
    note("the config's scales for these cannot be used, so they are calibrated: ", faults_);
    return std::move(made_);
  }

 private:
  void note(const std::string& text, const std::vector<std::string>& names) {
    if (!names.empty()) made_.notes.push_back(text + some_names(names));
  }

  void choose_float_nodes() {
    made_.float_nodes = given_.float_nodes;
    for (const std::string& name : options_.float_operators) {
      std::vector<std::string> known;
      for (const Node& node : origin_.nodes) {
        known.insert(known.end(), {node.name, node.type});
        if (name == node.name || name == node.type) made_.float_nodes.insert(node.name);
      }
      if (std::ranges::count(known, name) == 0)
        refuse("--float {}: no node has that name or type{}", name, did_you_mean(name, known));
    }
    const bool absent_is_float = is_complete_ || (lists_all_weights_ && !given_.weights.empty());
    for (const auto& [name, product] : products_) {
      const auto weights = given_.weights.find(name);
      const bool is_listed = weights != given_.weights.end();
      if (is_listed ? !weights->second.encoding.is_float : !absent_is_float) continue;
      made_.float_nodes.insert(name);
      if (!is_listed) left_out_.push_back(name);
      if (is_listed && !weights->second.other_type.empty())
        other_types_.push_back(fmt::format("{} ({} weights)", name, weights->second.other_type));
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

  void add_weights(const Node& node, const form::Product& product, std::optional<int64_t> bits) {
    const NodeView view(origin_, node);
    const auto given = given_.weights.find(node.name);
    Encoding encoding = given != given_.weights.end() ? given->second.encoding : Encoding();
    const auto is_by_column = [&](const Quantization& grid) {
      return grid.axis.value_or(product.weight_axis) == product.weight_axis;
    };
    // Weights that the model has quantized keep their codes.
    const std::optional<Quantization>& own = view.value(product.weights_input).quantization;
    if (given == given_.weights.end() && own && is_8_bit(own->storage) && is_by_column(*own) &&
        std::ranges::min(own->scales) > 0)
      encoding.grid = own;
    if (encoding.grid && !is_by_column(*encoding.grid)) {
      if (!bits) summed_scales_.push_back(node.name);
      if (bits) encoding.grid.reset();
    }
    encoding = overridden(encoding, bits);
    for (const ValueId id : weight_sources(written_, producers_, view.id(product.weights_input))) {
      const auto stored = options_.stored_bits.find(written_.values[id].name);
      if (!encoding.bits && stored != options_.stored_bits.end()) encoding.bits = stored->second;
    }
    encoding.per_channel &= !options_.per_tensor;
    encoding.least_error |= options_.method == Method::kLeastError;
    if (given == given_.weights.end() && !given_.weights.empty()) unlisted_weights_.push_back(node.name);
    made_.weights[node.name] = encoding;
  }

  /// Tools list a scale on either side of a MaxPool or a Reshape, or on both.
  const TensorConfig* given_near(ValueId id) const {
    const auto listed = [&](ValueId one) {
      return given_.tensors.contains(one) ? &given_.tensors.at(one) : nullptr;
    };
    if (is_complete_) return listed(id);
    const std::map<ValueId, ValueId>& chosen_from = made_.found.chosen_from;
    for (ValueId up = id;; up = chosen_from.at(up)) {
      if (listed(up) != nullptr) return listed(up);
      if (!chosen_from.contains(up)) break;
    }
    for (const auto& [down, source] : chosen_from) {
      if (source == id && listed(down) != nullptr) return listed(down);
    }
    return nullptr;
  }

  /// A tool that fuses an activation gives its input no scale, or that of its output. A table can do without.
  bool is_fused(const Site& site, const TensorConfig* given) const {
    if (!site.table_output || !options_.config || options_.config->is_ours) return false;
    if (given == nullptr || !given->fault.empty()) return !calibrates_;
    const TensorConfig* output = given_near(*site.table_output);
    return !given->rounds && given->encoding.grid && output != nullptr &&
           output->encoding.grid == given->encoding.grid;
  }

  void add_activation(ValueId id, const Site& site, const BitChoices& choices) {
    if (site.leader != id && !given_.tensors.contains(id)) return;
    const TensorConfig* given = given_near(id);
    const std::string& name = origin_.values[id].name;
    if ((given == nullptr && is_complete_) || is_fused(site, given)) {
      made_.activations[id] = {.is_float = true};
      return;
    }
    if (given != nullptr && !given->fault.empty()) {
      require(calibrates_,
              "tiles must round '{}', but its entry in the quant config cannot be used: {}; mend it, or give "
              "--calib too",
              name, given->fault);
      faults_.push_back(name);
    }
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
    if (site.is_softmax && given == nullptr && options_.config && !calibrates_)
      encoding.grid = softmax_grid();
    made_.activations[id] = encoding;
  }

  const Graph& written_;
  const Graph& origin_;
  const QuantizeOptions& options_;
  bool calibrates_;
  /// What the config does not round stays float.
  bool is_complete_;
  bool lists_all_weights_;
  Given given_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  std::map<std::string, std::pair<const Node*, form::Product>> products_;
  /// Names, for the notes.
  std::vector<std::string> other_types_;
  std::vector<std::string> unlisted_weights_;
  std::vector<std::string> left_out_;
  std::vector<std::string> summed_scales_;
  std::vector<std::string> faults_;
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
    for (auto edge = edges.lower_bound({node.name, 0}); edge != edges.end() && edge->first.first == node.name;
         ++edge)
      entry.inputs[edge->first.second] = edge->second;
    if (entry.is_float || entry.weight || !entry.outputs.empty() || !entry.inputs.empty())
      config.operators.push_back(std::move(entry));
  }
  return config;
}

Annotation annotate(const Graph& written, const Graph& origin, const Graph& planned,
                    const QuantizeOptions& options, bool calibrates) {
  return Annotator(written, origin, options, calibrates).run(planned);
}

}  // namespace tilecast
