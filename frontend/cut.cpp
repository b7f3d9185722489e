#include "frontend/cut.hpp"

#include <algorithm>

#include "frontend/converter.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

std::vector<ValueId> tensors_named(const Graph& graph, const std::vector<std::string>& names,
                                   const char* flag) {
  std::map<std::string, ValueId> known;
  for (const ValueId id : graph.inputs) known.emplace(graph.values[id].name, id);
  for (const Node& node : graph.nodes) {
    for (const auto& output : node.outputs) {
      if (output) known.emplace(graph.values[*output].name, *output);
    }
  }
  std::vector<ValueId> ids;
  for (const std::string& name : names) {
    if (!known.contains(name)) {
      const auto node = std::ranges::find(graph.nodes, name, &Node::name);
      if (node != graph.nodes.end())
        refuse("{} {}: that is a node; name a tensor, such as its output '{}'", flag, name,
               graph.values[node->outputs.back().value_or(ValueId())].name);
      std::vector<std::string> all;
      for (const auto& entry : known) all.push_back(entry.first);
      refuse("{} {}: the model computes no such tensor{}", flag, name, did_you_mean(name, all));
    }
    if (std::ranges::count(ids, known.at(name)) == 0) ids.push_back(known.at(name));
  }
  return ids;
}

void drop_unread(OnnxModel& file) {
  remove_dead_nodes(file.graph);
  const auto readers = file.graph.reader_counts();
  for (size_t i = file.inputs.size(); i-- > 0;) {
    if (readers[file.graph.inputs[i]] > 0) continue;
    file.graph.inputs.erase(file.graph.inputs.begin() + static_cast<ptrdiff_t>(i));
    file.inputs.erase(file.inputs.begin() + static_cast<ptrdiff_t>(i));
  }
}

void end_at(OnnxModel& file, const std::vector<ValueId>& ids) {
  file.graph.outputs.clear();
  for (const ValueId id : ids) file.graph.outputs.push_back({file.graph.values[id].name, id});
  drop_unread(file);
}

bool names_input(const std::string& shape, const std::vector<DeclaredInput>& inputs) {
  return std::ranges::any_of(inputs,
                             [&](const DeclaredInput& input) { return shape.starts_with(input.name + "="); });
}

bool names_symbol(const std::string& dim, const std::vector<DeclaredInput>& inputs) {
  return std::ranges::any_of(inputs, [&](const DeclaredInput& input) {
    return std::ranges::count(input.dimensions.value_or(std::vector<DeclaredInput::Dimension>()),
                              dim.substr(0, dim.rfind('=')), &DeclaredInput::Dimension::symbol) > 0;
  });
}

/// As the part before it computes it. That part is often why the model is cut, so if it cannot be read, the
/// file's own record serves, or else the user's --input or --shape must.
DeclaredInput declaration_of(OnnxModel before, ValueId id, const FeedOptions& feeding) {
  const std::string name = before.graph.values[id].name;
  DeclaredInput recorded =
      before.declared_values.contains(id) ? before.declared_values.at(id) : DeclaredInput{name};
  end_at(before, {id});
  FeedOptions own{.shapes = feeding.shapes, .dims = feeding.dims};
  std::erase_if(own.shapes, [&](const std::string& shape) { return !names_input(shape, before.inputs); });
  std::erase_if(own.dims, [&](const std::string& dim) { return !names_symbol(dim, before.inputs); });
  try {
    Feeds feeds(before.inputs, own);
    std::vector<std::string> unused;
    return DeclaredInput::fixed(name,
                                parse_origin(before, feeds, Purpose::kTimingOnly, unused).values[id].type);
  } catch (const InputError&) {
    return recorded;
  }
}

/// A tensor that was dequantized must still be rounded, or its readers would leave the chip. The nodes that
/// did so stay, and read the new input. Gives that input.
ValueId detach(Graph& graph, ValueId id) {
  const auto producers = graph.producers();
  const auto maker = [&](const std::optional<ValueId>& value, std::string_view type) -> Node* {
    const std::optional<size_t> index = value ? producers[*value] : std::nullopt;
    return index && graph.nodes[*index].type.ends_with(type) && !graph.nodes[*index].inputs.empty()
               ? &graph.nodes[*index]
               : nullptr;
  };
  Node* rounding = maker(id, ".Quant");
  if (const Node* dequantize = maker(id, "DequantizeLinear")) {
    const Node* clip = maker(dequantize->inputs[0], "Clip");
    rounding = maker((clip != nullptr ? clip : dequantize)->inputs[0], "QuantizeLinear");
    if (rounding != nullptr && rounding->type.starts_with("Dynamic")) rounding = nullptr;
  }
  const ValueId other = graph.values.add({graph.values[id].name});
  if (rounding != nullptr) {
    rounding->inputs[0] = other;
    graph.values[id].name += "/rounded";
    return other;
  }
  graph.values[other].name += "/unused";
  for (Node& node : graph.nodes) std::ranges::replace(node.outputs, std::optional(id), std::optional(other));
  return id;
}

void start_at(OnnxModel& file, const std::vector<ValueId>& ids, bool keeps_outputs,
              const FeedOptions& feeding) {
  Graph& graph = file.graph;
  std::vector<DeclaredInput> declared;
  for (const ValueId id : ids) {
    const auto input = std::ranges::find(graph.inputs, id);
    declared.push_back(input != graph.inputs.end() ? file.inputs[input - graph.inputs.begin()]
                                                   : declaration_of(file, id, feeding));
  }
  std::vector<ValueId> inputs;
  for (const ValueId id : ids)
    inputs.push_back(std::ranges::count(graph.inputs, id) > 0 ? id : detach(graph, id));
  std::set<ValueId> after(inputs.begin(), inputs.end());
  for (const Node& node : graph.nodes) {
    if (std::ranges::none_of(graph.variable_inputs(node), [&](ValueId id) { return after.contains(id); }))
      continue;
    for (const auto& output : node.outputs) after.insert(output.value_or(ValueId(-1)));
  }
  if (!keeps_outputs)
    std::erase_if(graph.outputs, [&](const GraphOutput& output) { return !after.contains(output.value); });
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (after.contains(graph.inputs[i])) continue;
    inputs.push_back(graph.inputs[i]);
    declared.push_back(file.inputs[i]);
  }
  graph.inputs = inputs;
  file.inputs = declared;
  drop_unread(file);
  for (size_t i = 0; i < ids.size(); ++i)
    require(std::ranges::count(graph.inputs, inputs[i]) > 0,
            "--from {}: no output that is kept depends on it", declared[i].name);
  for (size_t i = ids.size(); i < file.inputs.size(); ++i)
    file.notes.push_back(fmt::format("input '{}' stays, since the part needs it besides what --from names",
                                     file.inputs[i].name));
}

}  // namespace

void keep_part(OnnxModel& file, const std::vector<std::string>& from, const std::vector<std::string>& to,
               FeedOptions& feeding) {
  const std::vector<DeclaredInput> inputs = file.inputs;
  const std::vector<ValueId> starts = tensors_named(file.graph, from, "--from");
  const std::vector<ValueId> ends = tensors_named(file.graph, to, "--to");
  if (!ends.empty()) end_at(file, ends);
  if (!starts.empty()) start_at(file, starts, !ends.empty(), feeding);
  std::erase_if(feeding.shapes, [&](const std::string& shape) {
    return names_input(shape, inputs) && !names_input(shape, file.inputs);
  });
  std::erase_if(feeding.dims, [&](const std::string& dim) {
    return names_symbol(dim, inputs) && !names_symbol(dim, file.inputs);
  });
}

void narrow_config(QuantConfig& config, const Graph& whole, const Graph& part) {
  std::set<std::string> kept;
  for (const Node& node : part.nodes) kept.insert(node.name);
  const auto readers = part.reader_counts();
  for (const Node& node : whole.nodes) {
    const auto entry = std::ranges::find(config.operators, node.name, &OperatorConfig::name);
    if (entry == config.operators.end() || kept.contains(node.name)) continue;
    for (const auto& [number, encoding] : entry->outputs) {
      const std::optional<ValueId> output =
          number < node.outputs.size() ? node.outputs[number] : std::nullopt;
      if (output) config.tensors[whole.values[*output].name] = {encoding, true};
    }
    config.operators.erase(entry);
  }
  for (const ValueId id : whole.values.ids()) {
    if (readers[id] == 0) config.tensors.erase(whole.values[id].name);
  }
}

}  // namespace tilecast
