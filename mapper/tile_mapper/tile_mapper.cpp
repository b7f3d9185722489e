#include "mapper/tile_mapper/tile_mapper.hpp"

#include <set>
#include <tuple>

#include "ir/error.hpp"
#include "mapper/tile_mapper/blocks.hpp"

namespace tilecast {
namespace {

/// Some channels of a stream, and who has them.
struct Maker {
  Range channels;
  std::optional<UnitId> unit;
  int64_t host_input = 0;
};

/// Adds one device graph to a stage.
class GraphMapper {
 public:
  GraphMapper(const DeviceGraph& graph, const Arch& arch, const ClusterLimits& limits, TiledModel& tiled)
      : graph_(graph),
        arch_(arch),
        limits_(limits),
        layers_(tiled.layers),
        stage_(tiled.stage),
        makers_(graph.streams.size()) {}

  void run() {
    for (const Transfer& input : graph_.inputs) {
      makers_[input.stream].push_back(
          {{0, graph_.streams[input.stream].channels}, std::nullopt, std::ssize(stage_.inputs)});
      stage_.inputs.push_back({host_tensor(input), {}});
    }
    for (const Layer& layer : graph_.layers) add_layer(layer);
    for (const Transfer& output : graph_.outputs) {
      const Range all = {0, graph_.streams[output.stream].channels};
      stage_.outputs.push_back({host_tensor(output), make_port(PortRole::kInput, FlowKind::kOutput,
                                                               {{output.stream, all, {}}}, all, all)});
    }
  }

 private:
  HostTensor host_tensor(const Transfer& transfer) const {
    return {transfer.value, transfer.channel_axis, graph_.streams[transfer.stream]};
  }

  void add_layer(const Layer& layer) {
    const LayerId id = layers_.add({layer.operators, layer.absorbed, layer.macs});
    const std::vector<Cluster> clusters =
        cut_into_blocks(layer, arch_, limits_.contains(id) ? limits_.at(id) : arch_.tile.cols);
    for (int64_t index = 0; index < std::ssize(clusters); ++index) {
      const Cluster& cluster = clusters[index];
      const UnitId root(std::ssize(stage_.units));
      for (TileKey key{id, index}; key.block < std::ssize(cluster.blocks); ++key.block) {
        const Block& block = cluster.blocks[key.block];
        for (key.index = 0; key.index < std::ssize(block.tiles); ++key.index)
          add_unit(layer, key, cluster.columns, block, root);
      }
      require(
          std::ssize(stage_.units) <= kMaxMeshSide * kMaxMeshSide,
          "the model needs more tiles than the largest mesh has ({}x{}); raise tile.crossbar.rows or cols",
          kMaxMeshSide, kMaxMeshSide);
      for (const Step& step : layer.steps)
        stage_.units[root].steps.push_back(slice_step(step, cluster.columns));
      for (const Operand& side : layer.sides) {
        stage_.units[root].ports.push_back(
            make_port(PortRole::kSide, FlowKind::kGather, side, cluster.columns, cluster.columns));
      }
      makers_[layer.output].push_back({cluster.columns, root});
    }
  }

  void add_unit(const Layer& layer, const TileKey& key, Range columns, const Block& block, UnitId root) {
    Unit unit{key, {}, layer.window, {}, std::nullopt, columns};
    if (layer.matrix) unit.matrix = cut_matrix(*layer.matrix, block.tiles[key.index], columns);
    // All of a block's tiles share one multicast of its slice, even those that keep only part of it.
    unit.ports.push_back(make_port(PortRole::kInput, FlowKind::kCast, layer.input, block.channels,
                                   unit.matrix ? unit.matrix->channels() : columns));
    const UnitId id = stage_.units.add(std::move(unit));
    if (id == root) return;
    const FlowId sums = stage_.flows.add({FlowKind::kMerge, layer.operators.front().name, id, 0, columns,
                                          Element::kInt32, layer.window.output_pixels()});
    stage_.units[root].ports.push_back(
        {PortRole::kSums, columns.size(), Element::kInt32, {{sums, {{0, 0, columns.size(), {}}}}}});
  }

  /// A port that is sent the operand's channels `sent`, and keeps those in `kept`.
  Port make_port(PortRole role, FlowKind kind, const Operand& operand, Range sent, Range kept) {
    struct Need {
      std::optional<Range> channels;
      std::vector<Copy> copies;
    };
    std::map<std::pair<StreamId, size_t>, Need> needs;
    int64_t at = 0;
    for (const Box& box : operand) {
      // From the operand's channel numbers to the stream's.
      const int64_t shift = box.channels.begin - at;
      at += box.channels.size();
      const Range wanted = box.channels.overlap({sent.begin + shift, sent.end + shift});
      for (size_t maker = 0; !wanted.empty() && maker < makers_[box.stream].size(); ++maker) {
        const Range part = wanted.overlap(makers_[box.stream][maker].channels);
        if (part.empty()) continue;
        Need& need = needs[{box.stream, maker}];
        need.channels = need.channels.value_or(part).hull(part);
        const Range stored = part.overlap({kept.begin + shift, kept.end + shift});
        if (!stored.empty())
          need.copies.push_back({stored.begin, stored.begin - shift - kept.begin, stored.size(), box.table});
      }
    }
    Port port{role, kept.size(), graph_.streams[operand.front().stream].element};
    for (auto& [source, need] : needs) {
      if (need.copies.empty()) continue;
      const Range channels = need.channels.value_or(Range());
      for (Copy& copy : need.copies) copy.from -= channels.begin;
      port.inlets.push_back({flow_for(kind, source.first, makers_[source.first][source.second], channels),
                             std::move(need.copies)});
    }
    return port;
  }

  FlowId flow_for(FlowKind kind, StreamId id, const Maker& maker, Range channels) {
    if (!maker.unit) kind = FlowKind::kInput;
    const auto [entry, is_new] = flows_.try_emplace({kind, id, channels});
    const Stream& stream = graph_.streams[id];
    if (is_new)
      entry->second = stage_.flows.add(
          {kind, stream.name, maker.unit, maker.host_input, channels, stream.element, stream.pixels});
    return entry->second;
  }

  const DeviceGraph& graph_;
  const Arch& arch_;
  const ClusterLimits& limits_;
  IdVector<LayerId, LayerInfo>& layers_;
  Stage& stage_;
  IdVector<StreamId, std::vector<Maker>> makers_;
  std::map<std::tuple<FlowKind, StreamId, Range>, FlowId> flows_;
};

/// Finds the stage's outputs from which the host computes each of its inputs.
void order_transfers(const Graph& host, Stage& stage) {
  IdVector<ValueId, std::set<int64_t>> behind(host.values.size());
  for (int64_t output = 0; output < std::ssize(stage.outputs); ++output)
    behind[stage.outputs[output].tensor.value] = {output};
  for (const Node& node : host.nodes) {
    if (node.type == builtin::kDeviceCall) continue;
    for (const ValueId input : host.variable_inputs(node)) {
      for (const auto& output : node.outputs) {
        if (output) behind[*output].insert(behind[input].begin(), behind[input].end());
      }
    }
  }
  for (HostInput& input : stage.inputs)
    input.after.assign(behind[input.tensor.value].begin(), behind[input.tensor.value].end());
}

}  // namespace

TiledModel map_tiles(const Model& model, const Arch& arch, const ClusterLimits& limits) {
  TiledModel tiled;
  for (const DeviceGraph& graph : model.devices) GraphMapper(graph, arch, limits, tiled).run();
  order_transfers(model.host, tiled.stage);
  return tiled;
}

}  // namespace tilecast
