#include "sim/host/host_port.hpp"

#include <cmath>

namespace tilecast {

Cycle HostPort::book(double& busy_until, Cycle start, int64_t bytes) const {
  // A packet that follows at once uses the rest of the cycle in which the last one ended.
  if (busy_until <= static_cast<double>(start - 1)) busy_until = static_cast<double>(start);
  busy_until += static_cast<double>(bytes) / arch_.host.bytes_per_cycle;
  return static_cast<Cycle>(std::ceil(busy_until));
}

std::optional<Packet> HostPort::take(Cycle now) {
  if (!held_) {
    held_ = Endpoint::take(now);
    if (!held_) return std::nullopt;
    // A poke may come while it is held.
    held_->is_last = false;
    const int64_t bytes = message(held_->tag).size;
    ends_for(held_->tag).watcher().sent(bytes);
    held_until_ = book(sending_until_, now, bytes) - held_->flits;
    if (held_until_ > now) port().mesh.poke(port().terminal, held_until_);
  }
  return held_until_ > now ? std::nullopt : std::exchange(held_, std::nullopt);
}

void HostPort::deliver(int64_t tag, Cycle now) {
  const NocConfig& noc = arch_.noc;
  const FlowId flow = message(tag).flow;
  const int64_t bytes = message(tag).size;
  const Cycle through = std::max(now, book(receiving_until_, now - noc.flits_for(bytes), bytes));
  // Credits go back in time for the next packet to be there when the port is free.
  port().mesh.pause(port().terminal, through - 2 * (noc.router_cycles + noc.link_cycles) - noc.packet_flits);
  FlowEnds& ends = ends_for(tag);
  ends.deliver(tag, now);
  ends.watcher().received(flow, through);
}

}  // namespace tilecast
