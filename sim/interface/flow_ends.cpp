#include "sim/interface/flow_ends.hpp"

#include <algorithm>

#include "sim/interface/endpoint.hpp"

namespace tilecast {

FlowEnds::FlowEnds(const SimulatedStage& simulated, Endpoint& endpoint)
    : fabric_{simulated, endpoint.port()}, endpoint_(endpoint) {
  endpoint.add(*this);
}

FlowEnds::~FlowEnds() { endpoint_.remove(*this); }

Outflow& FlowEnds::add_outflow(FlowId flow) {
  return *senders_.emplace_back(&outflows_.emplace_back(flow, fabric_));
}

Inflow& FlowEnds::add_inflow(ReceiverId receiver, PortBuffer& buffer) {
  Inflow& inflow = inflows_.emplace_back(receiver, fabric_, buffer);
  const FlowId flow = inflow.receiver().flow;
  by_flow_.emplace(std::ranges::upper_bound(by_flow_, flow, {}, &std::pair<FlowId, Inflow*>::first), flow,
                   &inflow);
  return inflow;
}

std::optional<Packet> FlowEnds::take(Cycle now) {
  for (size_t tried = 0, next = next_sender_; tried < senders_.size(); ++tried) {
    Outflow& sender = *senders_[next];
    next = next + 1 == senders_.size() ? 0 : next + 1;
    if (!sender.can_send(now)) continue;
    next_sender_ = next;
    return sender.send(now);
  }
  return std::nullopt;
}

void FlowEnds::deliver(int64_t tag, Cycle now) {
  const FlowId flow = fabric_.messages[tag].flow;
  auto entry = std::ranges::lower_bound(by_flow_, flow, {}, &std::pair<FlowId, Inflow*>::first);
  for (; entry != by_flow_.end() && entry->first == flow; ++entry) entry->second->receive(tag, now);
}

void FlowEnds::add_counters(Counters& counters) const {
  for (const Outflow& outflow : outflows_) outflow.add_counters(counters);
  for (const Inflow& inflow : inflows_) inflow.add_counters(counters);
}

}  // namespace tilecast
