#include "frontend/quantizer/given.hpp"

#include <algorithm>
#include <numeric>

#include "frontend/quantizer/scale_axis.hpp"
#include "ops/operator.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// Where a Transpose or a reshaping puts an axis of its input. Absent if it splits it, or merges it with
/// another.
std::optional<int64_t> axis_after(const Node& node, const Graph& origin, int64_t axis) {
  const NodeView view(origin, node);
  if (node.type == "Transpose") {
    Shape reversed(view.rank(0));
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const Shape order = resolve_axes(view.integers("perm", reversed), view.rank(0));
    return std::ranges::find(order, axis) - order.begin();
  }
  const AroundAxis before(view.shape(0), axis);
  const Shape& shape = origin.values[node.outputs[0].value_or(ValueId())].type.shape;
  for (int64_t after = 0; after < std::ssize(shape); ++after) {
    if (shape[after] == before.size && extent(shape, 0, after) == before.outer) return after;
  }
  return std::nullopt;
}

class Matcher {
 public:
  Matcher(const QuantConfig& config, const Graph& written, const Graph& origin)
      : config_(config),
        written_(written),
        origin_(origin),
        producers_(written.producers()),
        readers_(written.values.size()) {
    for (const Node& node : origin.nodes) {
      nodes_[node.name] = &node;
      if (const auto product = product_of(origin, node)) products_[node.name] = *product;
      for (size_t input = 0; input < node.inputs.size(); ++input) {
        if (const auto id = node.inputs[input]; id && readers_.has(*id))
          readers_[*id].emplace_back(node.name, input);
      }
    }
  }

  Given run() {
    read_names();
    for (const auto& [name, product] : products_)
      at_place(node_place(*nodes_.at(name)),
               [&, &node = name, &its = product] { match_weights(*nodes_.at(node), its); });
    std::vector<std::string> disputed;
    for (const auto& [id, tensor] : listed_) {
      // The parser has folded it into another constant.
      if (readers_[id].empty() && std::ranges::count(origin_.outputs, id, &GraphOutput::value) == 0) continue;
      if (origin_.values[id].constant) {
        match_constant(id, tensor);
      } else if (!match_by_node(id, tensor)) {
        given_.tensors[id] = tensor;
        if (is_disputed(tensor)) disputed.push_back(origin_.values[id].name);
      }
    }
    for (auto& [id, tensor] : given_.tensors) {
      if (is_fused(id, tensor)) tensor = {{.is_float = true}};
    }
    read_operators();
    if (!disputed.empty())
      given_.notes.push_back(
          "these have different scales for nodes that the model lacks, and are given that of the first by "
          "name: " +
          some_names(disputed));
    return std::move(given_);
  }

 private:
  const Node* maker(ValueId id) const {
    const std::optional<size_t> index = producers_[id];
    return index ? &written_.nodes[*index] : nullptr;
  }

  /// The parser drops these nodes, and goes by their inputs.
  ValueId without_aliases(ValueId id) const {
    while (maker(id) != nullptr && (maker(id)->type == "Identity" || maker(id)->type == "Dropout"))
      id = NodeView(written_, *maker(id)).id(0);
    return id;
  }

  void read_names() {
    for (const ValueId id : written_.values.ids()) {
      if (!written_.values[id].name.empty()) ids_.emplace(written_.values[id].name, id);
    }
    std::vector<std::string> unknown;
    for (const auto& [name, tensor] : config_.tensors) {
      if (!ids_.contains(name)) {
        unknown.push_back(name);
        continue;
      }
      const ValueId id = without_aliases(ids_.at(name));
      const auto [entry, is_new] = listed_.emplace(id, tensor);
      if (is_new) continue;
      auto uses = std::move(entry->second.uses);
      uses.insert(tensor.uses.begin(), tensor.uses.end());
      if (tensor.rounds != entry->second.rounds ? tensor.rounds : id == ids_.at(name)) entry->second = tensor;
      entry->second.uses = std::move(uses);
    }
    if (unknown.empty()) return;
    require(!config_.is_ours && unknown.size() < config_.tensors.size(),
            "the quant config names tensors that the model lacks: {}; is it for this model?",
            some_names(unknown));
    given_.notes.push_back("the quant config names tensors that the model lacks, which are passed over: " +
                           some_names(unknown));
  }

  void match_weights(const Node& node, const form::Product& product) {
    const NodeView view(origin_, node);
    const std::vector<ValueId> sources = weight_sources(written_, producers_, view.id(product.weights_input));
    const auto source = std::ranges::find_if(sources, [&](ValueId id) { return listed_.contains(id); });
    if (source == sources.end()) return;
    TensorConfig tensor = listed_.at(*source);
    require(tensor.fault.empty(), "the quant config's {}", tensor.fault);
    if (tensor.uses.contains(node.name)) {
      tensor.encoding.grid = tensor.uses.at(node.name).grid;
      tensor.encoding.is_float = !tensor.encoding.grid;
    }
    // The config's axis is that of the tensor which it names.
    std::optional<Quantization>& grid = tensor.encoding.grid;
    if (grid && grid->axis) grid->axis = resolve_axis(*grid->axis, origin_.values[*source].type.rank());
    for (auto step = source; step != sources.begin() && grid && grid->axis;) {
      grid->axis = axis_after(*maker(*--step), origin_, grid->axis.value_or(0));
      require(grid->axis.has_value(),
              "its weights are reshaped so that the config's scales lie along no one axis");
    }
    add_weights(node, product, tensor);
  }

  void add_weights(const Node& node, const form::Product& product, TensorConfig tensor) {
    std::optional<Quantization>& grid = tensor.encoding.grid;
    if (grid && grid->scales.size() > 1) {
      const Tensor weights = NodeView(origin_, node).constant(product.weights_input);
      // Every tool agrees on a convolution's axis. Our own format is never in doubt.
      std::vector<int64_t> axes = {grid->axis ? resolve_axis(*grid->axis, weights.rank())
                                              : product.weight_axis};
      if (!grid->axis && !config_.is_ours && weights.rank() == 2) axes.push_back(1 - product.weight_axis);
      const bool suits = weights.shape()[axes[0]] == std::ssize(grid->scales);
      grid->axis = find_scale_axis(*grid, weights, axes);
      require(grid->axis || suits,
              "the quant config has {} scales for its weights, which need one, or one for each of the {} "
              "channels along axis {}",
              grid->scales.size(), weights.shape()[axes[0]], axes[0]);
      require(grid->axis || config_.goes_by_output_channel,
              "its weights are square, and neither {} nor their values show along which axis their scales "
              "lie; give the model that was exported "
              "with that file, or export it as QDQ ONNX",
              config_.kind);
      grid->axis = grid->axis.value_or(product.weight_axis);
    }
    given_.weights[node.name] = tensor;
  }

  /// Tables of activations' scales list some constants too, but their tools need not round those.
  void match_constant(ValueId id, const TensorConfig& tensor) {
    if ((!tensor.rounds && given_.weights.empty()) || !is_float(origin_.values[id].type.dtype)) return;
    for (const Edge& edge : readers_[id]) {
      const auto product = products_.find(edge.first);
      if (product != products_.end() && product->second.weights_input == edge.second) continue;
      Encoding encoding = tensor.encoding;
      if (const auto use = tensor.uses.find(edge.first); use != tensor.uses.end())
        encoding.grid = use->second.rounds ? use->second.grid : std::nullopt;
      if (encoding.grid) add_edge(edge, encoding);
    }
  }

  void add_edge(const Edge& edge, Encoding encoding) {
    const Value& value = NodeView(origin_, *nodes_.at(edge.first)).value(edge.second);
    require(is_float(value.type.dtype), "the quant config rounds '{}', which is {}", value.name,
            value.type.text());
    std::optional<Quantization>& grid = encoding.grid;
    if (grid && grid->scales.size() > 1) {
      if (!value.constant)
        refuse("the quant config has a scale for each channel of '{}', but tiles take one for an activation",
               value.name);
      std::vector<int64_t> axes(value.type.rank());
      std::iota(axes.begin(), axes.end(), 0);
      if (grid->axis) axes = {resolve_axis(*grid->axis, value.type.rank())};
      grid->axis = find_scale_axis(*grid, value.decode(*value.constant), axes);
      require(grid->axis.has_value(),
              "the quant config has {} scales for '{}', of shape {}, and nothing shows along which axis",
              grid->scales.size(), value.name, shape_text(value.type.shape));
    }
    given_.edges[edge] = encoding;
  }

  static bool is_disputed(const TensorConfig& tensor) {
    return std::ranges::any_of(tensor.uses, [&](const auto& use) {
      return use.second.rounds && use.second.grid != tensor.encoding.grid;
    });
  }

  /// Rounds it where it is made if that is so for all who read it, and otherwise for each of those. False if
  /// the config does not go by this model's nodes.
  bool match_by_node(ValueId id, const TensorConfig& tensor) {
    const auto is_known = [&](const auto& use) {
      return std::ranges::count(written_.nodes, use.first, &Node::name) > 0;
    };
    if (!tensor.rounds || tensor.uses.empty() || !std::ranges::all_of(tensor.uses, [&](const auto& use) {
          return nodes_.contains(use.first) || is_known(use);
        }))
      return false;
    std::optional<Quantization> made;
    for (const auto& [name, use] : tensor.uses) {
      if (use.rounds && std::ranges::count(readers_[id], name, &Edge::first) == 0) made = use.grid;
    }
    const auto read_by = [&](const Edge& edge) {
      const auto use = tensor.uses.find(edge.first);
      return use != tensor.uses.end() && (use->second.rounds || (!made && products_.contains(edge.first)))
                 ? use->second.grid
                 : std::nullopt;
    };
    const bool leaves = std::ranges::count(origin_.outputs, id, &GraphOutput::value) > 0;
    if (!made && !leaves && std::ranges::all_of(readers_[id], [&](const Edge& edge) {
          return read_by(edge) == tensor.encoding.grid;
        }))
      made = tensor.encoding.grid;
    given_.tensors[id] = {{.is_float = !made, .grid = made}, true};
    for (const Edge& edge : readers_[id]) {
      if (const auto grid = read_by(edge); grid && grid != made) add_edge(edge, {.grid = grid});
    }
    return true;
  }

  /// Whether the scale that it is listed with is that of a later tensor, into whose making it is fused.
  bool is_fused(ValueId id, const TensorConfig& tensor) const {
    if (!ids_.contains(tensor.ruled_by)) return false;
    const ValueId ruler = without_aliases(ids_.at(tensor.ruled_by));
    std::set<ValueId> after;
    for (std::vector<ValueId> open = {id}; !open.empty();) {
      const ValueId next = open.back();
      open.pop_back();
      for (const Edge& edge : readers_[next]) {
        if (products_.contains(edge.first) && next == id) return false;
        for (const auto& output : nodes_.at(edge.first)->outputs) {
          if (output && !products_.contains(edge.first) && readers_.has(*output) &&
              after.insert(*output).second)
            open.push_back(*output);
        }
      }
    }
    return after.contains(ruler);
  }

  void read_operators() {
    for (const OperatorConfig& entry : config_.operators) {
      if (!nodes_.contains(entry.name)) {
        std::vector<std::string> names;
        for (const auto& known : nodes_) names.push_back(known.first);
        refuse("the quant config names the node '{}', which the model lacks{}", entry.name,
               did_you_mean(entry.name, names));
      }
      const Node& node = *nodes_.at(entry.name);
      require(!entry.weight || products_.contains(node.name),
              "the quant config has weights for {}, which multiplies by none", node_place(node));
      if (const auto& weight = entry.weight)
        at_place(node_place(node), [&] { add_weights(node, products_.at(node.name), {*weight}); });
      if (entry.is_float) given_.float_nodes.insert(node.name);
      for (const auto& input : entry.inputs)
        at_place(node_place(node), [&] { add_edge({node.name, input.first}, input.second); });
      for (const auto& [number, encoding] : entry.outputs) {
        const std::optional<ValueId> output =
            number < node.outputs.size() ? node.outputs[number] : std::nullopt;
        if (!output)
          refuse("the quant config has output {} of {}, which has no such", number, node_place(node));
        given_.tensors[*output] = {encoding, true};
      }
    }
  }

  const QuantConfig& config_;
  const Graph& written_;
  const Graph& origin_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  IdVector<ValueId, std::vector<Edge>> readers_;
  std::map<std::string, const Node*> nodes_;
  std::map<std::string, form::Product> products_;
  std::map<std::string, ValueId> ids_;
  std::map<ValueId, TensorConfig> listed_;
  Given given_;
};

}  // namespace

std::optional<form::Product> product_of(const Graph& origin, const Node& node) {
  TileForm form = bind_operator(origin, node).form;
  auto* product = std::get_if<form::Product>(&form);
  return product != nullptr ? std::optional(std::move(*product)) : std::nullopt;
}

std::vector<ValueId> weight_sources(const Graph& written,
                                    const IdVector<ValueId, std::optional<size_t>>& producers,
                                    ValueId weights) {
  static const std::set<std::string> moves = {"Flatten", "Identity",  "Reshape",
                                              "Squeeze", "Transpose", "Unsqueeze"};
  std::vector<ValueId> sources = {weights};
  for (auto index = producers[weights]; index && moves.contains(written.nodes[*index].type);
       index = producers[sources.back()])
    sources.push_back(NodeView(written, written.nodes[*index]).id(0));
  return sources;
}

Given match_config(const QuantConfig& config, const Graph& written, const Graph& origin) {
  return Matcher(config, written, origin).run();
}

}  // namespace tilecast
