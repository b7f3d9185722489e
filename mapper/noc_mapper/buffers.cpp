#include "mapper/noc_mapper/buffers.hpp"

#include <algorithm>

#include "mapper/noc_mapper/contention.hpp"
#include "program/model/untimed.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// What one firing needs at once, whatever other units do.
int64_t least_capacity(const Demand& demand, int64_t firings) {
  int64_t capacity = 1;
  for (int64_t firing = 0; firing < firings; ++firing) {
    const int64_t needed = demand.needed.at(0, firing);
    if (needed > 0) capacity = std::max(capacity, needed - demand.released(firing, needed - 1));
  }
  return capacity;
}

BufferSizes sizes_of(const Stage& stage, const Dataflow& dataflow) {
  BufferSizes sizes;
  for (const Receiver& receiver : dataflow.receivers)
    sizes.inlets.push_back(inlet_of(stage, receiver).capacity_pixels);
  for (const Flow& flow : stage.flows) sizes.queues.push_back(flow.queue_pixels);
  return sizes;
}

/// Takes each of a unit's buffers from `least` that unit's share of the way to `wanted`.
void add_slack(Stage& stage, const Dataflow& dataflow, const BufferSizes& least, const BufferSizes& wanted,
               const IdVector<UnitId, double>& shares) {
  const auto between = [&](int64_t low, int64_t high, UnitId unit) {
    return low + static_cast<int64_t>(static_cast<double>(std::max<int64_t>(0, high - low)) * shares[unit]);
  };
  for (const ReceiverId id : dataflow.receivers.ids()) {
    const Receiver& receiver = dataflow.receivers[id];
    if (receiver.unit)
      inlet_of(stage, receiver).capacity_pixels =
          between(least.inlets[id], wanted.inlets[id], *receiver.unit);
  }
  for (const FlowId id : stage.flows.ids()) {
    Flow& flow = stage.flows[id];
    if (flow.source) flow.queue_pixels = between(least.queues[id], wanted.queues[id], *flow.source);
  }
}

/// By unit: the bytes that it would have had, and the share of their growth for which there was room.
struct Growth {
  IdVector<UnitId, int64_t> wanted;
  IdVector<UnitId, double> shares;
};

Growth grow_towards(Stage& stage, const Dataflow& dataflow, const Arch& arch, const BufferSizes& wanted) {
  const BufferSizes present = sizes_of(stage, dataflow);
  const std::map<Position, int64_t> present_bytes = sum_by_tile(stage, buffer_bytes(stage));
  Growth growth{.shares = IdVector<UnitId, double>(stage.units.size(), 1.0)};
  add_slack(stage, dataflow, present, wanted, growth.shares);
  growth.wanted = buffer_bytes(stage);
  const std::map<Position, int64_t> wanted_bytes = sum_by_tile(stage, growth.wanted);
  for (const UnitId id : stage.units.ids()) {
    const Unit& unit = stage.units[id];
    const std::optional<int64_t> kib = arch.tile_of(unit.runs_on.type).buffer_kib;
    if (!kib) continue;
    const int64_t room = std::max<int64_t>(0, *kib * 1024 - present_bytes.at(unit.position));
    const int64_t slack = wanted_bytes.at(unit.position) - present_bytes.at(unit.position);
    if (slack > room) growth.shares[id] = static_cast<double>(room) / static_cast<double>(slack);
  }
  add_slack(stage, dataflow, present, wanted, growth.shares);
  return growth;
}

}  // namespace

void grow_until_live(Stage& stage, const Dataflow& dataflow) {
  for (const FlowId id : stage.flows.ids()) {
    if (stage.flows[id].source) stage.flows[id].queue_pixels = dataflow.flows[id].emitted.tallest_step();
  }
  for (const Receiver& receiver : dataflow.receivers) {
    if (receiver.unit)
      inlet_of(stage, receiver).capacity_pixels =
          least_capacity(receiver.demand, dataflow.units[*receiver.unit].firings);
  }
  const auto price = [&](ReceiverId id) {
    const Receiver& receiver = dataflow.receivers[id];
    // One more pixel of partial sums costs four times what one more of input does.
    return std::pair(stage.flows[receiver.flow].element,
                     stage.flows[receiver.flow].pixel_bytes() * inlet_of(stage, receiver).capacity_pixels);
  };
  for (UntimedRun run(stage, dataflow); !run.run();) {
    const std::vector<ReceiverId> full = run.full_inlets();
    ensure(!full.empty(), "a cycle of waits has no full buffer");
    // Where two paths join, one buffer can take up the whole difference between them.
    const ReceiverId grown =
        std::ranges::min(full, {}, [&](ReceiverId id) { return std::pair(!run.is_join(id), price(id)); });
    const Receiver& receiver = dataflow.receivers[grown];
    int64_t& capacity = inlet_of(stage, receiver).capacity_pixels;
    capacity = std::min(capacity + std::max<int64_t>(1, capacity / 16),
                        stage.flows[receiver.flow].pixels_per_frame());
    run.retry(grown);
  }
}

BufferNeeds size_buffers(Stage& stage, const Arch& arch, const Topology& topology, double rival_wait) {
  const Dataflow dataflow(stage);
  grow_until_live(stage, dataflow);
  BufferNeeds needs{buffer_bytes(stage)};
  if (arch.mapping.effort != MappingEffort::kBasic)
    fill_packets(stage, topology, stage_load(stage, arch, topology).pace(),
                 arch.mapping.objective == Objective::kLatency);
  const Growth growth =
      grow_towards(stage, dataflow, arch, sizes_for_throughput(stage, dataflow, arch, topology, 0));
  needs.wanted = growth.wanted;
  // Without room for the pixels that it waits for, every packet would wait its whole time.
  for (const Receiver& receiver : dataflow.receivers) {
    Flow& flow = stage.flows[receiver.flow];
    const auto is_tight = [&](std::optional<UnitId> unit) { return unit && growth.shares[*unit] < 1; };
    if (!is_tight(flow.source) && !is_tight(receiver.unit)) continue;
    flow.gather_pixels = 1;
    flow.hold_cycles = 0;
  }
  if (rival_wait > 0)
    grow_towards(stage, dataflow, arch, sizes_for_throughput(stage, dataflow, arch, topology, rival_wait));
  return needs;
}

}  // namespace tilecast
