#pragma once

#include <deque>
#include <vector>

#include "sim/interface/inflow.hpp"
#include "sim/interface/outflow.hpp"

namespace tilecast {

/// The network interface of a tile or a host port: the ends of its flows, which share one port of a mesh.
class Endpoint : public Terminal {
 public:
  explicit Endpoint(const Fabric& fabric) : fabric_(fabric) { fabric.mesh.attach(fabric.at, *this); }
  Endpoint(const Endpoint&) = delete;

  Outflow& add_outflow(FlowId flow);
  Inflow& add_inflow(ReceiverId receiver, PortBuffer& buffer);

  /// The flows that can send take turns, a packet each.
  std::optional<Packet> take(Cycle now) override;
  void deliver(int64_t tag, Cycle now) override;
  void add_counters(Counters& counters) const;

 protected:
  const Fabric& fabric() const { return fabric_; }

 private:
  Fabric fabric_;
  std::deque<Outflow> outflows_;
  std::deque<Inflow> inflows_;
  std::vector<Outflow*> turns_;
  size_t turn_ = 0;
  std::vector<std::pair<FlowId, Inflow*>> by_flow_;
};

}  // namespace tilecast
