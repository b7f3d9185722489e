#include <algorithm>
#include <set>

#include "mapper/graph_shaper/passes.hpp"

namespace tilecast {
namespace {

int64_t readers_of(const DeviceGraph& graph, StreamId stream) {
  int64_t count = std::ranges::count(graph.outputs, stream, &Transfer::stream);
  for (const Layer& layer : graph.layers) {
    count += std::ranges::count(layer.input, stream, &Box::stream);
    for (const Operand& side : layer.sides) count += std::ranges::count(side, stream, &Box::stream);
  }
  return count;
}

/// The one layer whose whole result `layer` reads, if nothing else does and their steps can run together.
Layer* sole_source(DeviceGraph& graph, const Layer& layer) {
  if (layer.matrix || !layer.sides.empty() || layer.input.size() != 1 || spans_lanes(layer.steps) ||
      layer.loop_layers > 0)
    return nullptr;
  const StreamId stream = layer.input[0].stream;
  if (layer.input[0].channels.size() != graph.streams[stream].channels || readers_of(graph, stream) != 1 ||
      std::ranges::count(graph.layers, stream, &Layer::output) != 1)
    return nullptr;
  Layer& source = *std::ranges::find(graph.layers, stream, &Layer::output);
  return spans_lanes(source.steps) || source.attention ? nullptr : &source;
}

template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

void fuse_copies(DeviceGraph& graph) {
  // Steps call each other, so their number must be bounded.
  constexpr size_t kMostSteps = 256;
  std::set<StreamId> copied;
  for (auto layer = graph.layers.begin(); layer != graph.layers.end();) {
    const bool is_near_copy = layer->is_copy || copied.contains(layer->input[0].stream);
    if (layer->is_copy) copied.insert(layer->output);
    Layer* source = is_near_copy ? sole_source(graph, *layer) : nullptr;
    if (source == nullptr || source->steps.size() + layer->steps.size() > kMostSteps) {
      ++layer;
      continue;
    }
    const std::vector<int8_t>& table = layer->input[0].table;
    if (!table.empty()) source->steps.emplace_back(Lookup{{table.begin(), table.end()}});
    append(source->steps, layer->steps);
    append(source->operators, layer->operators);
    append(source->absorbed, layer->absorbed);
    source->output = layer->output;
    layer = graph.layers.erase(layer);
  }
}

void widen_results(DeviceGraph& graph) {
  for (const Transfer& output : graph.outputs) {
    Element& element = graph.streams[output.stream].element;
    if (element == Element::kBfloat16 && readers_of(graph, output.stream) == 1) element = Element::kFloat32;
  }
}

}  // namespace tilecast
