#include "sim/interface/endpoint.hpp"

#include <algorithm>

namespace tilecast {

Outflow& Endpoint::add_outflow(FlowId flow) {
  return *turns_.emplace_back(&outflows_.emplace_back(flow, fabric_));
}

Inflow& Endpoint::add_inflow(ReceiverId receiver, PortBuffer& buffer) {
  Inflow& inflow = inflows_.emplace_back(receiver, fabric_, buffer);
  const FlowId flow = inflow.receiver().flow;
  by_flow_.emplace(std::ranges::upper_bound(by_flow_, flow, {}, &std::pair<FlowId, Inflow*>::first), flow,
                   &inflow);
  return inflow;
}

std::optional<Packet> Endpoint::take(Cycle now) {
  for (size_t tried = 0; tried < turns_.size(); ++tried) {
    const size_t next = turn_ + tried < turns_.size() ? turn_ + tried : turn_ + tried - turns_.size();
    if (!turns_[next]->can_send(now)) continue;
    turn_ = next + 1 == turns_.size() ? 0 : next + 1;
    return turns_[next]->send(now);
  }
  return std::nullopt;
}

void Endpoint::add_counters(Counters& counters) const {
  for (const Outflow& outflow : outflows_) outflow.add_counters(counters);
  for (const Inflow& inflow : inflows_) inflow.add_counters(counters);
}

void Endpoint::deliver(int64_t tag, Cycle now) {
  const FlowId flow = fabric_.messages[tag].flow;
  auto entry = std::ranges::lower_bound(by_flow_, flow, {}, &std::pair<FlowId, Inflow*>::first);
  for (; entry != by_flow_.end() && entry->first == flow; ++entry) entry->second->receive(tag, now);
}

}  // namespace tilecast
