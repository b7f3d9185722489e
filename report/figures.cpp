#include "report/figures.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "ir/text.hpp"

namespace tilecast {

std::string operator_types(const LayerInfo& layer) {
  std::vector<std::string> types(layer.operators.size());
  std::ranges::transform(layer.operators, types.begin(), &Oqc::type);
  return join(types, "-");
}

std::vector<LayerFigures> layer_figures(const Program& program, const Counters& counters) {
  IdVector<LayerId, LayerFigures> layers;
  for (const LayerInfo& layer : program.layers)
    layers.push_back({layer.operators.front().name, operator_types(layer), 0, layer.macs});
  for (const Stage& stage : program.stages) {
    for (const UnitId id : stage.units.ids()) {
      LayerFigures& layer = layers[stage.units[id].key.layer];
      ++layer.tiles;
      if (!counters.units.has(id)) continue;
      // A tile may go on with pixels that no output needs; and its crossbar may work while its results are
      // blocked.
      const Cycle busy = std::min(counters.units[id].busy_cycles, counters.cycles);
      layer.busy_cycles += busy;
      layer.blocked_cycles += std::min(counters.units[id].blocked_cycles, counters.cycles - busy);
    }
  }
  for (LayerFigures& layer : layers) {
    layer.busy_cycles /= std::max<int64_t>(1, layer.tiles);
    layer.blocked_cycles /= std::max<int64_t>(1, layer.tiles);
    layer.starved_cycles = counters.cycles - layer.busy_cycles - layer.blocked_cycles;
  }
  return {layers.begin(), layers.end()};
}

int64_t device_macs(const Program& program) {
  int64_t macs = 0;
  for (const LayerInfo& layer : program.layers) macs += layer.macs;
  return macs;
}

int64_t fullest_tile_kib(const Program& program) {
  int64_t most = 1;
  for (const Stage& stage : program.stages) {
    const auto bytes = buffer_bytes(stage);
    std::map<Position, int64_t> tiles;
    for (const UnitId id : stage.units.ids())
      most = std::max(most, tiles[stage.units[id].position] += bytes[id]);
  }
  return ceil_div(most, 1024);
}

std::vector<const Node*> host_operators(const Graph& host) {
  std::vector<const Node*> nodes;
  for (const Node& node : host.nodes) {
    if (!node.host_reason.empty()) nodes.push_back(&node);
  }
  return nodes;
}

std::string_view bottleneck_kind_name(BottleneckKind kind) {
  constexpr std::array<std::string_view, 3> kNames = {"tile", "link", "host"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace tilecast
