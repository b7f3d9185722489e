#include "sim/interface/flow_ends.hpp"

#include <algorithm>

#include "sim/interface/endpoint.hpp"

namespace tilecast {

FlowEnds::FlowEnds(const SimulatedStage& simulated, Endpoint& endpoint)
    : messages_(simulated.messages), fabric_{simulated, endpoint.port()}, endpoint_(endpoint) {
  endpoint.add(*this);
}

FlowEnds::~FlowEnds() { endpoint_.remove(*this); }

Outflow& FlowEnds::add_outflow(FlowId flow, Alarm* alarm) {
  return *senders_.emplace_back(
      &outflows_.emplace_back(flow, fabric_, alarm != nullptr ? *alarm : fabric_.alarm));
}

Inflow& FlowEnds::add_inflow(ReceiverId receiver, PortBuffer& buffer, Alarm* alarm) {
  Inflow& inflow =
      inflows_.emplace_back(receiver, fabric_, buffer, alarm != nullptr ? *alarm : fabric_.alarm);
  const auto link = [&](Inflow& own) { own.next = std::exchange(chain_of(own.flow()), &own); };
  if (2 * inflows_.size() <= chains_.size()) {
    link(inflow);
  } else {
    chains_.assign(2 * chains_.size(), nullptr);
    std::ranges::for_each(inflows_, link);
  }
  return inflow;
}

std::optional<Packet> FlowEnds::take(Cycle now) {
  for (size_t tried = 0, next = next_sender_; tried < senders_.size(); ++tried) {
    Outflow& sender = *senders_[next];
    next = next + 1 == senders_.size() ? 0 : next + 1;
    if (!sender.can_send(now)) continue;
    next_sender_ = next;
    Packet packet = sender.send(now);
    packet.is_last = true;
    for (const Outflow* other : senders_) packet.is_last &= !other->can_send(now);
    return packet;
  }
  return std::nullopt;
}

void FlowEnds::add_counters(Counters& counters) const {
  for (const Outflow& outflow : outflows_) outflow.add_counters(counters);
  for (const Inflow& inflow : inflows_) inflow.add_counters(counters);
}

}  // namespace tilecast
