#include "sim/host/host_port.hpp"

#include <cmath>

namespace tilecast {

Cycle HostPort::book(double& busy_until, Cycle start, int64_t bytes) const {
  // A packet that follows at once uses the rest of the cycle in which the last one ended.
  if (busy_until <= static_cast<double>(start - 1)) busy_until = static_cast<double>(start);
  busy_until += static_cast<double>(bytes) / fabric().program.arch.host.bytes_per_cycle;
  return static_cast<Cycle>(std::ceil(busy_until));
}

std::optional<Packet> HostPort::take(Cycle now) {
  if (!held_) {
    held_ = Endpoint::take(now);
    if (!held_) return std::nullopt;
    watcher_.sent(fabric().messages[held_->tag].size);
    held_until_ = book(sending_until_, now, fabric().messages[held_->tag].size) - held_->flits;
    if (held_until_ > now) fabric().mesh.poke(fabric().at, held_until_);
  }
  return held_until_ > now ? std::nullopt : std::exchange(held_, std::nullopt);
}

void HostPort::deliver(int64_t tag, Cycle now) {
  const Message& message = fabric().messages[tag];
  const FlowId flow = message.flow;
  const Cycle header = now - fabric().program.arch.noc.flits_for(message.size);
  const Cycle through = std::max(now, book(receiving_until_, header, message.size));
  // Credits go back in time for the next packet to be there when the port is free.
  const NocConfig& noc = fabric().program.arch.noc;
  fabric().mesh.pause(fabric().at, through - 2 * (noc.router_cycles + noc.link_cycles) - noc.packet_flits);
  Endpoint::deliver(tag, now);
  watcher_.received(flow, through);
}

}  // namespace tilecast
