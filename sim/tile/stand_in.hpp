#pragma once

#include <deque>
#include <functional>
#include <map>

#include "sim/tile/occupant.hpp"
#include "sim/tile_packet.hpp"

namespace tilecast {

class StandIn;

/// Where someone else's model of a tile finds it.
struct StandInSlot {
  /// Null between stages.
  StandIn* present = nullptr;
  std::function<void()> notify;
};

/// Hands one stage's packets for one tile to someone else's model, and sends what that makes.
class StandIn final : public Occupant {
 public:
  StandIn(const SimulatedStage& simulated, const std::vector<UnitId>& units,
          const std::vector<FlowEnds*>& ends, Alarm& alarm, StandInSlot& slot);
  StandIn(const StandIn&) = delete;
  ~StandIn() override { leave(); }

  std::optional<TilePacket> receive(Cycle now);
  void send(FlowId flow, std::span<const std::byte> bytes, Cycle now);

  void start(Cycle cycle, const WeightWriter* writer) override;
  void advance(Cycle now) override;
  Cycle reads_end(Cycle now) override { return end(now); }
  Cycle end(Cycle now) override;
  void add_counters(Counters& /*counters*/) const override {}

 private:
  struct Outlet {
    Outflow* outflow = nullptr;
    int64_t pixels = 0;
    /// Less than a pixel.
    std::vector<std::byte> rest;
  };
  void leave() {
    if (slot_.present == this) slot_.present = nullptr;
  }

  const SimulatedStage& simulated_;
  Alarm& alarm_;
  StandInSlot& slot_;
  /// Packets are not assembled, so it stays empty.
  PortBuffer buffer_ = {0, Element::kInt8};
  std::vector<Inflow*> inflows_;
  size_t next_inflow_ = 0;
  std::map<FlowId, Outlet> outlets_;
};

}  // namespace tilecast
