#include "mapper/graph_shaper/host_graph.hpp"

#include <algorithm>
#include <set>

#include "support/error.hpp"

namespace tilecast {
namespace {

bool makes_any(const Node& node, const std::set<ValueId>& values) {
  return std::ranges::any_of(node.outputs,
                             [&](const auto& output) { return output && values.contains(*output); });
}

/// `values`, and all that the host computes them from.
std::set<ValueId> with_sources(std::set<ValueId> values, const Graph& graph,
                               const std::vector<HostNode>& nodes) {
  for (auto entry = nodes.rbegin(); entry != nodes.rend(); ++entry) {
    if (!makes_any(entry->node, values)) continue;
    for (const ValueId input : graph.variable_inputs(entry->node)) values.insert(input);
  }
  return values;
}

Node call_to(const DeviceGraph& device, size_t index) {
  Node call{fmt::format("device graph {}", index), builtin::kDeviceCall};
  call.attributes["graph"] = int_attribute(static_cast<int64_t>(index));
  for (const Transfer& input : device.inputs) call.inputs.emplace_back(input.value);
  for (const Transfer& output : device.outputs) call.outputs.emplace_back(output.value);
  return call;
}

}  // namespace

bool list_moves_to(std::set<ValueId> values, const std::string& reason, const Graph& graph,
                   std::vector<HostNode>& nodes) {
  bool is_explained = false;
  for (auto entry = nodes.rbegin(); entry != nodes.rend(); ++entry) {
    Node& node = entry->node;
    if (!makes_any(node, values)) continue;
    if (node.host_reason.empty()) {
      for (const ValueId input : graph.variable_inputs(node)) values.insert(input);
      if (entry->moves_streams) node.host_reason = reason;
    }
    is_explained = is_explained || !node.host_reason.empty();
  }
  return is_explained;
}

void build_host_graph(Model& model, std::vector<HostNode> nodes) {
  Graph& graph = model.host;
  std::set<ValueId> needed;
  for (const DeviceGraph& device : model.devices) {
    for (const Transfer& input : device.inputs) needed.insert(input.value);
  }
  list_moves_to(needed, "its result is needed after another node's trip to the host", graph, nodes);
  for (const GraphOutput& output : graph.outputs) needed.insert(output.value);
  needed = with_sources(std::move(needed), graph, nodes);
  std::erase_if(nodes, [&](const HostNode& entry) { return !makes_any(entry.node, needed); });
  for (size_t level = 0; level < model.devices.size(); ++level) {
    DeviceGraph& device = model.devices[level];
    std::erase_if(device.outputs, [&](const Transfer& output) { return !needed.contains(output.value); });
    nodes.push_back({call_to(device, level), level});
  }
  std::ranges::stable_sort(nodes, {}, &HostNode::level);
  for (HostNode& entry : nodes) {
    model.host_macs += entry.node.macs = entry.macs;
    graph.nodes.push_back(std::move(entry.node));
  }
  const auto readers = graph.reader_counts();
  for (const ValueId id : graph.values.ids()) {
    if (readers[id] == 0) graph.values[id].constant.reset();
  }
}

}  // namespace tilecast
