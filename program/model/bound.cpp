#include "program/model/bound.hpp"

#include <map>

#include "arch/following.hpp"
#include "arch/topology/floor.hpp"
#include "program/model/dataflow.hpp"
#include "program/model/host_steps.hpp"

namespace tilecast {
namespace {

bool may_overlap(const Flow& a, const Flow& b) {
  return !a.channels.overlap(b.channels).empty() &&
         (a.pixels.period != b.pixels.period || !a.pixels.phases.overlap(b.pixels.phases).empty());
}

/// The most of a flow's bytes that any one receiver reads.
double bytes_read(FlowId id, const Stage& stage, const Dataflow& dataflow) {
  const Flow& flow = stage.flows[id];
  int64_t most = 0;
  for (const ReceiverId to : dataflow.flows[id].receivers) {
    const Receiver& receiver = dataflow.receivers[to];
    int64_t channels = 0;
    for (const Copy& copy : inlet_of(stage, receiver).copies) channels = std::max(channels, copy.count);
    const int64_t unread = receiver.unit ? receiver.demand.unread.per_frame() : 0;
    most = std::max(most, (flow.pixels_per_frame() - unread) * channels);
  }
  return static_cast<double>(most * flow.bits()) / 8;
}

/// Of the host's values, in the busier direction, with each byte counted once at most.
double least_host_bytes(const Program& program) {
  std::map<std::pair<bool, ValueId>, std::vector<const Flow*>> counted;
  std::map<bool, double> bytes = {{false, 0}, {true, 0}};
  for (const Stage& stage : program.stages) {
    const IdVector<FlowId, const HostTensor*> tensors = edge_tensors(stage);
    std::optional<Dataflow> dataflow;
    for (const FlowId id : stage.flows.ids()) {
      if (tensors[id] == nullptr || tensors[id]->spill) continue;
      const Flow& flow = stage.flows[id];
      const bool leaves = flow.kind == FlowKind::kOutput;
      std::vector<const Flow*>& others = counted[{leaves, tensors[id]->value}];
      if (std::ranges::any_of(others, [&](const Flow* other) { return may_overlap(flow, *other); })) continue;
      others.push_back(&flow);
      bytes[leaves] += bytes_read(id, stage, dataflow ? *dataflow : dataflow.emplace(stage));
    }
  }
  return std::max(bytes[false], bytes[true]);
}

/// Of one tile, for weights and inputs as wide as those of `shape`, in whichever shape suits it best.
double most_macs_per_cycle(TileView view, ReadShape shape) {
  auto most = static_cast<double>(view.tile.matrix_macs);
  if (!view.tile.has_crossbar()) return most;
  shape.is_on_engine = false;
  shape.columns = shape.row_width = std::max<int64_t>(1, weights_across(view.tile, shape.weight_bits));
  // A time that follows from the shape is rounded up, which another shape might escape.
  const int64_t rounding = fixed_read_cycles(view) ? 0 : 1;
  for (shape.rows = rounding > 0 ? 1 : view.tile.rows; shape.rows <= view.tile.rows; ++shape.rows)
    most = std::max(most, static_cast<double>(shape.weights()) /
                              static_cast<double>(std::max<int64_t>(1, read_cycles(view, shape) - rounding)));
  return most;
}

/// With every cell of every tile at work all the time.
double least_multiplying(const Program& program, const TileCounts& living) {
  std::map<std::pair<int64_t, int64_t>, double> macs;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      const UnitShape shape = UnitShape::of(unit);
      if (shape.read)
        macs[{shape.read->weight_bits, shape.read->input_bits}] +=
            shape.windows * static_cast<double>(shape.read->weights());
    }
  }
  double cycles = 0;
  for (const auto& [bits, count] : macs) {
    double rate = 0;
    for (int32_t type = 0; type < program.arch.type_count(); ++type)
      rate +=
          static_cast<double>(living[type]) *
          most_macs_per_cycle({program.arch, type}, {.weight_bits = bits.first, .input_bits = bits.second});
    cycles += count / rate;
  }
  return cycles;
}

/// Without replicas, some unit of each layer takes its windows one after another, however few weights it has.
double least_without_replicas(const Program& program) {
  const Arch& arch = program.arch;
  if (arch.mapping.replicate || !arch.mapping.replicas.empty()) return 0;
  double most = 0;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      const UnitShape shape = UnitShape::of(unit);
      if (!shape.read) continue;
      const ReadShape least{1, 1, 1, shape.read->weight_bits, shape.read->input_bits};
      int64_t cycles = INT64_MAX;
      for (int32_t type = 0; type < arch.type_count(); ++type) {
        if (arch.tile_of(type).has_crossbar()) cycles = std::min(cycles, read_cycles({arch, type}, least));
        if (arch.tile_of(type).matrix_macs > 0) cycles = 1;
      }
      most = std::max(most, shape.windows * static_cast<double>(cycles));
    }
  }
  return most;
}

/// The weights that the chip cannot hold come again for each batch.
double least_loading(const Program& program, const TileCounts& living) {
  const Arch& arch = program.arch;
  if (program.stages.size() < 2) return 0;
  double bytes = 0;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      if (!unit.matrix || unit.key.replica > 0) continue;
      const ReadShape shape = ReadShape::of(*unit.matrix);
      bytes += static_cast<double>(shape.weights() * shape.weight_bits) / 8;
    }
  }
  for (int32_t type = 0; type < arch.type_count(); ++type) {
    const TileConfig& tile = arch.tile_of(type);
    if (tile.matrix_macs > 0 && !tile.buffer_kib) return 0;
    int64_t row_bits = 0;
    for (int64_t bits = 1; bits <= 8 && tile.has_crossbar(); ++bits)
      row_bits = std::max(row_bits, weights_across(tile, bits) * bits);
    bytes -= static_cast<double>(living[type]) *
             (static_cast<double>(tile.weight_banks * tile.rows * row_bits) / 8 +
              (tile.matrix_macs > 0 ? 1024 * static_cast<double>(tile.buffer_kib.value_or(0)) : 0));
  }
  return bytes * store_of(arch, Contents::kWeights).byte_cycles / static_cast<double>(arch.mapping.batch);
}

}  // namespace

IntervalBound interval_bound(const Program& program) {
  IntervalBound bound;
  if (program.stages.empty()) return bound;
  const auto offer = [&](double cycles, std::string_view cause) {
    if (static_cast<int64_t>(cycles) > bound.cycles) bound = {static_cast<int64_t>(cycles), cause};
  };
  const TileCounts living = floor_of(program.arch, program.mesh).living;
  offer(1, "the clock");
  offer(least_host_bytes(program) * program.arch.host_byte_cycles(), "the host's ports");
  offer(static_cast<double>(host_cycles(program)), "the host's operators");
  offer(least_multiplying(program, living), "the tiles' peak rate");
  offer(least_without_replicas(program), "one layer's windows, without replicas");
  offer(least_loading(program, living), "the weights that the chip cannot hold");
  return bound;
}

}  // namespace tilecast
