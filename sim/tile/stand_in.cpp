#include "sim/tile/stand_in.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace tilecast {

StandIn::StandIn(const SimulatedStage& simulated, const std::vector<UnitId>& units,
                 const std::vector<FlowEnds*>& ends, Alarm& alarm, StandInSlot& slot)
    : simulated_(simulated), alarm_(alarm), slot_(slot) {
  const auto ends_of = [&](FlowId flow) -> FlowEnds& {
    return *ends[simulated.stage.flows[flow].mesh_number(simulated.program.arch.noc)];
  };
  for (const UnitId unit : units) {
    for (const Actor& actor : simulated.dataflow.units[unit].actors) {
      for (const ReceiverId inlet : actor.inlets)
        inflows_.emplace_back(&ends_of(simulated.dataflow.receivers[inlet].flow).add_inflow(inlet, buffer_))
            ->keep_packets();
      for (const FlowId flow : actor.outlets) outlets_[flow].outflow = &ends_of(flow).add_outflow(flow);
    }
  }
}

void StandIn::start(Cycle cycle, const WeightWriter* /*writer*/) {
  for (Inflow* inflow : inflows_) inflow->open(cycle);
  slot_.present = this;
}

void StandIn::advance(Cycle /*now*/) {
  if (std::ranges::any_of(inflows_, &Inflow::has_packet)) slot_.notify();
}

std::optional<TilePacket> StandIn::receive(Cycle now) {
  for (size_t tried = 0; tried < inflows_.size(); ++tried) {
    Inflow& inflow = *inflows_[next_inflow_];
    next_inflow_ = (next_inflow_ + 1) % inflows_.size();
    if (!inflow.has_packet()) continue;
    const Receiver& receiver = inflow.receiver();
    alarm_.ring(now);
    return TilePacket{.stage = static_cast<size_t>(&simulated_.stage - simulated_.program.stages.data()),
                      .flow = receiver.flow,
                      .unit = receiver.unit.value_or(UnitId()),
                      .port = receiver.port,
                      .inlet = receiver.inlet,
                      .bytes = inflow.take_packet(now)};
  }
  return std::nullopt;
}

void StandIn::send(FlowId flow, std::span<const std::byte> bytes, Cycle now) {
  require(outlets_.contains(flow), "flow {} does not start at this tile in the stage that it is running",
          flow.value);
  Outlet& outlet = outlets_.at(flow);
  const Flow& own = outlet.outflow->flow();
  const int64_t size = own.pixel_bytes();
  const int64_t waiting = std::ssize(outlet.rest) + std::ssize(bytes);
  require(ceil_div(outlet.pixels + ceil_div(waiting, size), own.pixels_per_frame()) <= simulated_.frames,
          "flow {} has been given more than its {} bytes for each frame", flow.value, own.bytes_per_frame());
  outlet.rest.insert(outlet.rest.end(), bytes.begin(), bytes.end());
  const int64_t pixels = waiting / size;
  if (pixels == 0) return;
  if (simulated_.with_values) std::copy_n(outlet.rest.begin(), pixels * size, outlet.outflow->append(pixels));
  outlet.rest.erase(outlet.rest.begin(), outlet.rest.begin() + pixels * size);
  outlet.pixels += pixels;
  outlet.outflow->produce(pixels, now + 1);
  alarm_.ring(now);
}

Cycle StandIn::end(Cycle now) {
  const auto is_taken = [](Inflow* inflow) { return !inflow->has_packet() && inflow->has_all(); };
  const auto is_sent = [&](const auto& entry) {
    Outflow& outflow = *entry.second.outflow;
    return entry.second.pixels / outflow.flow().pixels_per_frame() == simulated_.frames &&
           outflow.has_sent(entry.second.pixels);
  };
  if (!std::ranges::all_of(outlets_, is_sent) || !std::ranges::all_of(inflows_, is_taken)) return kNever;
  leave();
  return now;
}

}  // namespace tilecast
