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
class alignas(64) FlowEnds {
 public:
  FlowEnds(const SimulatedStage& simulated, Endpoint& endpoint);
  FlowEnds(const FlowEnds&) = delete;
  ~FlowEnds();

  /// Each rings `alarm`, or without one that of the endpoint's part.
  Outflow& add_outflow(FlowId flow, Alarm* alarm = nullptr);
  Inflow& add_inflow(ReceiverId receiver, PortBuffer& buffer, Alarm* alarm = nullptr);

  int64_t turn() const { return fabric_.turn; }
  /// The flows that can send take turns, a packet each.
  std::optional<Packet> take(Cycle now);
  void deliver(int64_t tag, Cycle now) {
    const Message& message = messages_[tag];
    for (Inflow* inflow = chain_of(message.flow); inflow != nullptr; inflow = inflow->next) {
      if (inflow->flow() != message.flow) continue;
      inflow->receive(message, now);
      messages_.release(tag);
    }
  }
  void add_counters(Counters& counters) const;

  /// Only at a host port or a memory.
  void set_watcher(PortWatcher& watcher) { watcher_ = &watcher; }
  PortWatcher& watcher() const { return *watcher_; }

 private:
  Inflow*& chain_of(FlowId flow) { return chains_[flow.value & (chains_.size() - 1)]; }

  /// Every packet reads these, and lists of their own would miss the cache. The inflows are in a hash table.
  Messages& messages_;
  boost::container::small_vector<Inflow*, 4> chains_ = {nullptr, nullptr, nullptr, nullptr};
  size_t next_sender_ = 0;
  boost::container::small_vector<Outflow*, 4> senders_;
  PortWatcher* watcher_ = nullptr;
  /// Tasks read it, so it shares no cache line with what changes.
  alignas(64) Fabric fabric_;
  Endpoint& endpoint_;
  std::deque<Outflow> outflows_;
  std::deque<Inflow> inflows_;
};

}  // namespace tilecast
