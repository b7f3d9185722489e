#include "frontend/quantizer/sites.hpp"

#include <algorithm>

#include "mapper/graph_shaper/graph_shaper.hpp"
#include "mapper/operator_parser/rounding.hpp"

namespace tilecast {
namespace {

class SiteFinder {
 public:
  SiteFinder(const Graph& origin, const std::vector<std::string>& host_operators)
      : own_values_(std::ssize(origin.values)) {
    for (const Node& node : origin.nodes) {
      const std::vector<ValueId> inputs = origin.variable_inputs(node);
      const bool chooses = inputs.size() == 1 && node.inputs[0] == inputs[0] &&
                           chosen_inputs(bind_operator(origin, node)) == 1;
      for (const auto& output : node.outputs) {
        if (output && chooses) found_.chosen_from[*output] = inputs[0];
      }
    }
    const Model model = shape_graph(
        origin, {.host_operators = host_operators,
                 .assume_int8 = true,
                 .after_pass = [&](const std::string& /*pass*/, const Graph& graph) { graph_ = graph; }});
    std::map<std::string, const Node*> nodes;
    for (const Node& node : graph_.nodes) nodes[node.name] = &node;
    for (const DeviceGraph& device : model.devices) {
      for (const Layer& layer : device.layers) {
        if (layer.is_copy) continue;
        PlannedLayer planned{{}, nodes.at(layer.operators.back().name)->outputs[0].value_or(ValueId())};
        for (const Oqc& oqc : layer.operators) {
          planned.operators.push_back({oqc.name, oqc.type});
          layer_of_[oqc.name] = found_.layers.size();
        }
        found_.layers.push_back(std::move(planned));
      }
    }
    for (const Node& node : graph_.nodes) operators_.push_back(bind_operator(graph_, node));
  }

  Sites run() {
    mark_layers();
    share_downstream();
    share_upstream();
    for (auto& [id, site] : found_.sites) {
      while (found_.sites.at(site.leader).leader != site.leader)
        site.leader = found_.sites.at(site.leader).leader;
      found_.sites.at(site.leader).readers.insert(travels_to_[id].begin(), travels_to_[id].end());
    }
    return std::move(found_);
  }

 private:
  Site& mark(ValueId id) { return found_.sites.try_emplace(id, Site{id}).first->second; }

  /// The inputs from which the node only chooses elements. Empty if it does more, or if any is constant.
  std::vector<ValueId> chosen(size_t index) const {
    std::vector<ValueId> inputs;
    for (size_t input = 0; input < chosen_inputs(operators_[index]); ++input) {
      const std::optional<ValueId> id = graph_.nodes[index].inputs[input];
      if (!id || graph_.values[*id].constant) return {};
      inputs.push_back(*id);
    }
    return inputs;
  }

  /// What enters or leaves a layer is rounded, and so is the input of a table.
  void mark_layers() {
    const auto producers = graph_.producers();
    for (size_t index = graph_.nodes.size(); index-- > 0;) {
      const Node& node = graph_.nodes[index];
      for (const ValueId input : chosen(index)) {
        for (const auto& output : node.outputs) {
          if (output) travels_to_[input].insert(travels_to_[*output].begin(), travels_to_[*output].end());
          if (output && wanted_.contains(*output)) wanted_.insert(input);
        }
      }
      const auto layer = layer_of_.find(node.name);
      if (layer == layer_of_.end()) continue;
      const bool is_softmax = std::holds_alternative<form::Softmax>(operators_[index].form);
      const auto has_scale = [&](ValueId id) {
        return graph_.values[id].quantization && id.value < own_values_;
      };
      if (has_scale(found_.layers[layer->second].output))
        mark(found_.layers[layer->second].output).is_softmax |= is_softmax;
      for (const ValueId input : graph_.variable_inputs(node)) {
        if (!has_scale(input)) continue;
        const std::optional<size_t> producer = producers[input];
        const auto maker = producer ? layer_of_.find(graph_.nodes[*producer].name) : layer_of_.end();
        const bool is_inside = maker != layer_of_.end() && maker->second == layer->second;
        if (is_inside && node.type == builtin::kTable) mark(input).table_output = node.outputs[0];
        if (is_inside) continue;
        mark(input);
        wanted_.insert(input);
        if (!is_softmax) travels_to_[input].insert(layer->second);
      }
    }
  }

  /// What is chosen from one grid stays on it. A Concat of several is a site, if tiles are to read it.
  void share_downstream() {
    std::map<ValueId, ValueId> grids;
    for (const auto& [id, site] : found_.sites) grids[id] = id;
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      const std::vector<ValueId> inputs = chosen(index);
      // What the host adds to a Concat on tiles must be rounded too.
      const auto is_on_grid = [&](ValueId id) { return grids.contains(id); };
      if (wanted_.contains(graph_.nodes[index].outputs[0].value_or(ValueId(-1))) &&
          std::ranges::any_of(inputs, is_on_grid)) {
        for (const ValueId input : inputs) {
          if (!is_on_grid(input)) grids[input] = mark(input).leader;
        }
      }
      const bool on_grids = !inputs.empty() && std::ranges::all_of(inputs, is_on_grid);
      for (const auto& output : graph_.nodes[index].outputs) {
        if (!output || !on_grids) continue;
        if (std::ranges::all_of(inputs, [&](ValueId id) { return grids[id] == grids[inputs[0]]; })) {
          grids[*output] = grids[inputs[0]];
          if (found_.sites.contains(*output)) mark(*output).leader = grids[*output];
        } else if (wanted_.contains(*output)) {
          grids[*output] = mark(*output).leader;
          joins_.insert(*output);
        }
      }
    }
  }

  /// A layer that only a Concat reads rounds straight to the Concat's grid.
  void share_upstream() {
    const auto readers = graph_.reader_counts();
    for (size_t index = graph_.nodes.size(); index-- > 0;) {
      const std::vector<ValueId> inputs = chosen(index);
      const ValueId output = graph_.nodes[index].outputs[0].value_or(ValueId(-1));
      if (inputs.size() < 2 || !joins_.contains(output)) continue;
      for (const ValueId input : inputs) {
        const auto site = found_.sites.find(input);
        if (site == found_.sites.end() || readers[input] != 1 || site->second.leader != input) continue;
        site->second.leader = output;
      }
    }
  }

  /// Values after these are the shaper's own.
  int64_t own_values_;
  /// As it is after the shaper's passes.
  Graph graph_;
  std::vector<Operator> operators_;
  std::map<std::string, size_t> layer_of_;
  std::map<ValueId, std::set<size_t>> travels_to_;
  /// Values that reach a layer with nothing but moves between.
  std::set<ValueId> wanted_;
  /// The results of Concats that have grids of their own.
  std::set<ValueId> joins_;
  Sites found_;
};

}  // namespace

Sites find_sites(const Graph& origin, const std::vector<std::string>& host_operators) {
  return SiteFinder(origin, host_operators).run();
}

}  // namespace tilecast
