#include "program/program.hpp"

#include <array>
#include <map>
#include <set>

#include "arch/cost/crossbar.hpp"
#include "arch/memories.hpp"
#include "program/model/attention_work.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// What a pooling step stores: the rows that its open windows span, or one result for each open window if
/// that is less, as when a running sum does for a global average.
int64_t pooling_pixels(const Pool& pool, const PixelSet& given) {
  const Window& window = pool.window;
  const WindowReach reach = reach_of(window, pool.outputs);
  int64_t rows = 1;
  for (size_t i = 0; i < reach.needed.size(); ++i)
    rows = std::max<int64_t>(rows, given.below(reach.needed[i]) - given.below(reach.oldest[i]));
  if (!window.y.picks.empty() || !window.x.picks.empty()) return rows;
  const int64_t across =
      std::min(window.x.output, pool.outputs.is_all() ? window.x.output : pool.outputs.phases.size());
  const auto open = [](const WindowAxis& axis) {
    return std::min(ceil_div(axis.span(), axis.stride), axis.output);
  };
  return std::min(rows, (window.z.kernel > 1 ? open(window.z) * window.y.output : open(window.y)) * across);
}

}  // namespace

std::vector<std::pair<PortRole, int64_t>> attention_ports(const Attention& attention) {
  std::vector<std::pair<PortRole, int64_t>> ports = {
      {PortRole::kInput, attention.heads * attention.key_width},
      {PortRole::kKeys, attention.key_width},
      {PortRole::kValues, attention.value_width}};
  if (attention.has_mask) ports.emplace_back(PortRole::kMask, 1);
  if (attention.bias_heads > 0)
    ports.emplace_back(PortRole::kBias, attention.bias_heads * attention.bias_width);
  return ports;
}

std::string TileKey::text() const {
  const std::string key = fmt::format("{},{},{},{}", layer.value, cluster, block, index);
  return replica == 0 ? key : fmt::format("{},{}", key, replica);
}

std::string_view flow_kind_name(FlowKind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"cast",  "merge",  "gather",
                                                      "input", "output", "weights"};
  return kNames.at(static_cast<size_t>(kind));
}

double cell_share(const Unit& unit, const TileConfig& tile) {
  if (!unit.matrix || unit.runs_on.is_engine) return 0;
  const ReadShape shape = ReadShape::of(*unit.matrix);
  return static_cast<double>(shape.rows * shape.row_width * unit.copies *
                             cells_per_weight(tile.array, shape.weight_bits)) /
         static_cast<double>(crossbar_parts(tile).cells);
}

bool has_narrow_weights(const Program& program) {
  const auto is_narrow = [](const Unit& unit) { return unit.matrix && unit.matrix->weight_codes.bits() < 8; };
  return std::ranges::any_of(program.stages,
                             [&](const Stage& stage) { return std::ranges::any_of(stage.units, is_narrow); });
}

int64_t least_sum_bits(const Arch& arch) {
  int64_t bits = arch.tile.sum_bits;
  for (const TileType& type : arch.tile_types) bits = std::min(bits, type.tile.sum_bits);
  return bits;
}

IdVector<FlowId, const HostTensor*> edge_tensors(const Stage& stage) {
  IdVector<FlowId, const HostTensor*> tensors;
  for (const Flow& flow : stage.flows)
    tensors.push_back(flow.source ? nullptr : &stage.inputs[flow.host_input].tensor);
  for (const HostOutput& output : stage.outputs) {
    for (const Inlet& inlet : output.port.inlets) tensors[inlet.flow] = &output.tensor;
  }
  return tensors;
}

Attachment source_of(const Flow& flow, const Stage& stage) {
  return flow.source ? Attachment{stage.units[*flow.source].position, kLocal} : flow.host_port;
}

std::string unit_text(const Unit& unit) {
  return fmt::format("tile {} at {}", unit.key.text(), position_text(unit.position));
}

IdVector<UnitId, int64_t> buffer_bytes(const Stage& stage) {
  IdVector<UnitId, int64_t> bytes(stage.units.size());
  for (const UnitId id : stage.units.ids()) {
    const Unit& unit = stage.units[id];
    const int64_t lane_bytes = unit.channels.size() * element_bytes(Element::kInt32);
    if (unit.multiplies()) bytes[id] += unit.sums_slots() * lane_bytes;
    if (unit.attention) bytes[id] += attention_bytes(*unit.attention);
    if (unit.matrix && unit.runs_on.is_engine) bytes[id] += ReadShape::of(*unit.matrix).stored_bytes();
    for (const Port& port : unit.ports) {
      // Keys and values are rounded as they arrive, and are kept as codes.
      const bool keeps_codes = port.role == PortRole::kKeys || port.role == PortRole::kValues;
      for (const Inlet& inlet : port.inlets) {
        const Flow& flow = stage.flows[inlet.flow];
        bytes[id] +=
            inlet.capacity_pixels *
            (keeps_codes ? flow.kept_bytes(inlet) / element_bytes(flow.element) + Attention::kScaleBytes
                         : flow.kept_bytes(inlet));
      }
    }
    PixelSet passing = unit.windows;
    for (const Step& step : unit.steps) {
      if (const auto* pool = std::get_if<Pool>(&step))
        bytes[id] += pooling_pixels(*pool, std::exchange(passing, pool->outputs)) * lane_bytes;
    }
  }
  for (const Flow& flow : stage.flows) {
    if (flow.source) bytes[*flow.source] += flow.queue_pixels * flow.pixel_bytes();
  }
  return bytes;
}

int64_t cache_bytes(const Program& program) {
  int64_t bytes = 0;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units)
      bytes += unit.attention ? unit.attention->cache_tokens * unit.attention->token_bytes() : 0;
  }
  return bytes;
}

bool takes_turns(const Program& program) {
  return program.stages.size() > 1 ||
         (cache_bytes(program) > 0 && store_of(program.arch, Contents::kCache).is_memory);
}

int64_t device_macs(const Program& program) {
  int64_t macs = 0;
  for (const LayerInfo& layer : program.layers) macs += layer.macs;
  return macs;
}

std::map<Position, int64_t> sum_by_tile(const Stage& stage, const IdVector<UnitId, int64_t>& counts) {
  std::map<Position, int64_t> tiles;
  for (const UnitId id : stage.units.ids()) tiles[stage.units[id].position] += counts[id];
  return tiles;
}

int64_t fullest_tile_kib(const Program& program, std::optional<int32_t> type) {
  int64_t most = 1;
  for (const Stage& stage : program.stages) {
    const std::map<Position, int64_t> tiles = sum_by_tile(stage, buffer_bytes(stage));
    for (const Unit& unit : stage.units) {
      if (!type || unit.runs_on.type == *type) most = std::max(most, tiles.at(unit.position));
    }
  }
  return ceil_div(most, 1024);
}

int64_t tiles_used(const Stage& stage) {
  std::set<Position> places;
  for (const Unit& unit : stage.units) places.insert(unit.position);
  return std::ssize(places);
}

int64_t tiles_used(const Program& program) {
  std::set<Position> places;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) places.insert(unit.position);
  }
  return std::ssize(places);
}

}  // namespace tilecast
