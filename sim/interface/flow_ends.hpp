#pragma once

#include <boost/container/small_vector.hpp>
#include <deque>

#include "sim/interface/inflow.hpp"
#include "sim/interface/outflow.hpp"

namespace tilecast {

class Endpoint;

/// Told of what passes a host port.
class PortWatcher {
 public:
  virtual ~PortWatcher() = default;
  virtual void sent(int64_t bytes) = 0;
  /// A packet of the flow has left the mesh, and will be through the port by that cycle.
  virtual void received(FlowId flow, Cycle through) = 0;
};

/// The ends that one stage's flows have at one endpoint, for as long as it lasts.
class FlowEnds {
 public:
  FlowEnds(const SimulatedStage& simulated, Endpoint& endpoint);
  FlowEnds(const FlowEnds&) = delete;
  ~FlowEnds();

  Outflow& add_outflow(FlowId flow);
  Inflow& add_inflow(ReceiverId receiver, PortBuffer& buffer);

  int64_t turn() const { return fabric_.turn; }
  /// The flows that can send take turns, a packet each.
  std::optional<Packet> take(Cycle now);
  void deliver(int64_t tag, Cycle now);
  void add_counters(Counters& counters) const;

  PortWatcher* watcher = nullptr;

 private:
  /// Every packet reads these, and lists of their own would miss the cache.
  size_t next_sender_ = 0;
  boost::container::small_vector<Outflow*, 3> senders_;
  boost::container::small_vector<std::pair<FlowId, Inflow*>, 3> by_flow_;
  /// Tasks read it, so it shares no cache line with what changes.
  alignas(64) Fabric fabric_;
  Endpoint& endpoint_;
  std::deque<Outflow> outflows_;
  std::deque<Inflow> inflows_;
};

}  // namespace tilecast
