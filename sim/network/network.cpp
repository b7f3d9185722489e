#include "sim/network/network.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace tilecast {

using mesh::Channel;
using mesh::RunningLink;

void Network::poke(TerminalId terminal, Cycle cycle) {
  ensure(terminal != TerminalId(), "a terminal has packets, but its router is not in use");
  cycle = std::max(cycle, now_ + 1);
  pokes_.add(cycle, terminal.value);
  next_ = std::min(next_, cycle);
}

void Network::pause(TerminalId terminal, Cycle until) {
  Edge& edge = edges_[terminal.value];
  if (until <= std::max(now_, edge.paused_until)) return;
  edge.paused_until = until;
  paused_until_ = std::max(paused_until_, until);
  poke(terminal, until);
}

Cycle Network::next_due() const {
  const Cycle late = std::min(die_links_ ? die_links_->next_due() : kNever, pokes_.next());
  for (Cycle cycle = now_ + 1; cycle <= std::min(now_ + wheel_mask_, late); ++cycle) {
    if (!slot_at(cycle).empty() ||
        (cycle < paused_until_ && !slot_at(cycle + credit_cycles_).credits.empty()))
      return cycle;
  }
  return late;
}

void Network::step() {
  now_ = next_;
  mesh::Slot& due = slot_at(now_);
  if (now_ < paused_until_) withhold_credits();
  for (const mesh::Delivery delivery : due.deliveries) {
    Terminal* const terminal = edges_[delivery.terminal].terminal;
    ensure(terminal != nullptr, "a packet left the mesh where nothing is attached");
    terminal->deliver(delivery.tag, now_);
  }
  if (!withheld_.empty() && pokes_.next() == now_) return_credits();
  while (pokes_.next() == now_) {
    Edge& edge = edges_[pokes_.take()];
    edge.has_work = true;
    wake_source(edge);
  }
  for (Channel* channel : due.source_credits) {
    if (channel->credits++ == 0) wake_source(edges_[channel->link->from]);
  }
  if (!awake_sources_.empty()) inject(*due.sent.injections);
  if (die_links_) die_links_->deliver(due, now_);
  step_routers_(state_, due);
  if (die_links_) die_links_->send(state_, due.sent, now_);
  due.deliveries.clear();
  due.source_credits.clear();
  due.credits.clear();
  due.arrivals.clear();
  next_ = state_.busy() || !awake_sources_.empty() ? now_ + 1 : next_due();
}

/// So far, that slot has only the credits of the flits that leave the mesh in this cycle.
void Network::withhold_credits() {
  slot_at(now_ + credit_cycles_).credits.erase_if([&](Channel* channel) {
    const bool is_withheld = edges_[channel->link->to].paused_until > now_;
    if (is_withheld) withheld_.push_back(channel);
    return is_withheld;
  });
}

void Network::return_credits() {
  std::erase_if(withheld_, [&](Channel* channel) {
    const bool is_returned = edges_[channel->link->to].paused_until <= now_;
    if (is_returned) slot_at(now_ + credit_cycles_).credits.add(channel);
    return is_returned;
  });
}

void Network::wake_source(Edge& edge) {
  const bool wakes = (edge.has_work | (edge.left > 0)) & !edge.awake;
  edge.awake |= wakes;
  *awake_sources_.end() = &edge;
  awake_sources_.close(awake_sources_.end() + (wakes ? 1 : 0));
}

/// Each source sends one flit if it can, or else sleeps until a credit or a poke comes.
void Network::inject(mesh::Worklist<Channel*>& arrivals) {
  Channel** next = arrivals.open(awake_sources_.size());
  Edge** kept = awake_sources_.begin();
  for (Edge* edge : awake_sources_) {
    if ((edge->left == 0 && !start_packet(*edge)) || edge->channel->credits == 0) {
      edge->awake = false;
      continue;
    }
    --edge->channel->credits;
    *next++ = edge->channel;
    const bool goes_on = edge->has_work | (--edge->left > 0);
    edge->awake = goes_on;
    *kept = edge;
    kept += goes_on ? 1 : 0;
  }
  arrivals.close(next);
  awake_sources_.close(kept);
}

__attribute__((noinline)) bool Network::start_packet(Edge& edge) {
  RunningLink& link = *edge.channel->link;
  Channel* channel = edge.channel;
  do {
    const uint32_t after = channel->pointers_after.vc;
    channel = link.vcs + mesh::if_any(vcs_ - after, after);
  } while (channel->credits == 0 && channel != edge.channel);
  if (channel->credits == 0) return false;
  const std::optional<Packet> packet = edge.terminal->take(now_);
  edge.has_work = packet && !packet->is_last;
  if (!packet) return false;
  edge.channel = channel;
  edge.left = packet->flits;
  link.flits += packet->flits;
  mesh::Visit& visit = state_.enqueue(*channel, packet->tag, packet->flits);
  if (packet->route != nullptr) {
    mesh::Routers::follow_route(visit, packet->route, 0);
  } else {
    const Position last = one_mesh_.router_of(packet->to);
    state_.head_for(
        visit, {static_cast<uint8_t>(last.x), static_cast<uint8_t>(last.y), one_mesh_.port_to({packet->to})},
        link);
  }
  return true;
}

}  // namespace tilecast
