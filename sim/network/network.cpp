#include "sim/network/network.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "support/error.hpp"

namespace tilecast {

using mesh::Channel;
using mesh::RunningLink;

Network::Network(const Topology& topology, int32_t meshes, const std::vector<bool>& in_use)
    : one_mesh_(topology.mesh()),
      size_{one_mesh_.width, one_mesh_.height * meshes},
      vcs_(topology.noc().vcs),
      vc_bits_(vcs_ <= 4   ? 2
               : vcs_ <= 8 ? 3
                           : 5),
      depth_(static_cast<int32_t>(topology.noc().vc_depth)),
      die_depth_(static_cast<int32_t>(topology.die_link().vc_depth)),
      flight_cycles_(std::max<Cycle>(1, topology.noc().router_cycles - 1) + topology.noc().link_cycles),
      credit_cycles_(2 + topology.noc().link_cycles),
      state_{.single_cycle = topology.noc().router_cycles == 1},
      router_at_(size_.routers(), -1),
      step_routers_(mesh::step_for(vc_bits_)),
      wheel_(std::bit_ceil<uint64_t>(flight_cycles_ + credit_cycles_ + 1)),
      wheel_mask_(std::ssize(wheel_) - 1) {
  add_routers(in_use);
  for (mesh::Router& router : state_.routers) add_outputs(router, topology);
  for (int32_t place = 0; place < size_.routers(); ++place) {
    if (router_at_[place] >= 0) add_inputs(state_.routers[router_at_[place]], size_.position(place));
  }
  const size_t links = state_.links.size();
  if (vc_bits_ > 3) state_.wide_asks.resize(links);
  state_.ready.reserve(links + 1);
  state_.bids.reserve(links);
  state_.forks.reserve(links);
  state_.tails.reserve(links + 1);
  state_.waiting.reserve(state_.channels.size() + 1);
  awake_sources_.reserve(edges_.size() + 1);
  const Cycle link_cycles = topology.noc().link_cycles;
  if (topology.has_dies())
    die_links_.emplace(topology.die_link(), links, flight_cycles_ - link_cycles,
                       credit_cycles_ - link_cycles);
  for (Cycle cycle = 0; cycle <= wheel_mask_; ++cycle) {
    slot_at(cycle).sent = {.injections = &slot_at(cycle + kInjectionCycles).arrivals,
                           .arrivals = &slot_at(cycle + flight_cycles_).arrivals,
                           .ejections = &slot_at(cycle + flight_cycles_ + credit_cycles_).credits,
                           .credits = &slot_at(cycle + credit_cycles_).credits,
                           .source_credits = &slot_at(cycle + kInjectionCycles).source_credits,
                           .deliveries = &slot_at(cycle + flight_cycles_).deliveries};
  }
}

void Network::add_routers(const std::vector<bool>& in_use) {
  size_t links = 0;
  for (int32_t place = 0; place < size_.routers(); ++place) {
    const Position at = one_mesh_.position(place % one_mesh_.routers());
    if (one_mesh_.router_of(at) != at || (!in_use.empty() && !in_use[one_mesh_.index(at)])) continue;
    router_at_[place] = static_cast<int32_t>(state_.routers.size());
    state_.routers.push_back({.at = at});
    // Each port has a link out, and one in if a terminal may be there.
    for (int32_t side = 0; side < ports(); ++side)
      links += one_mesh_.has_link(at, static_cast<Side>(side)) ? 1 : 2;
  }
  // That many take about half a gigabyte.
  constexpr size_t kMostChannels = 1 << 20;
  require(state_.routers.size() << vc_bits_ <= kMostChannels,
          "{} routers in use with {} virtual channels are too many to simulate; lower noc.vcs to 8, or use "
          "at most {} routers",
          state_.routers.size(), vcs_, kMostChannels >> vc_bits_);
  state_.links.reserve(links);
  state_.channels.resize(links << vc_bits_);
}

RunningLink& Network::add_link(int32_t depth) {
  Channel* const vcs = &state_.channels[state_.links.size() << vc_bits_];
  RunningLink& link = state_.links.emplace_back(RunningLink{.vcs = vcs, .free = UINT32_MAX >> (32 - vcs_)});
  for (uint32_t vc = 0; vc < 1U << vc_bits_; ++vc) {
    vcs[vc].link = &link;
    vcs[vc].credits = depth;
    vcs[vc].place = vc;
    vcs[vc].pointers_after.vc = vc + 1;
    vcs[vc].back = &vcs[vc].front;
  }
  return link;
}

void Network::add_outputs(mesh::Router& router, const Topology& topology) {
  uint32_t earlier_links = 0;
  for (int32_t port = 0; port < ports(); ++port) {
    const auto side = static_cast<Side>(port);
    const bool joins_dies = topology.joins_dies({router.at, side});
    RunningLink& link = add_link(joins_dies ? die_depth_ : depth_);
    if (port == 0) router.outputs = &link;
    link.from = &router - state_.routers.data();
    link.side = side;
    link.earlier_links = earlier_links;
    link.joins_dies = joins_dies;
    link.ejects = !one_mesh_.has_link(router.at, side);
    if (!link.ejects) earlier_links |= 1U << side;
  }
}

void Network::add_inputs(mesh::Router& router, Position place) {
  for (int32_t port = 0; port < ports(); ++port) {
    const auto side = static_cast<Side>(port);
    RunningLink*& link = router.inputs[side];
    if (one_mesh_.has_link(router.at, side)) {
      const int32_t next = router_at_[size_.index(one_mesh_.across(place, side))];
      if (next < 0) continue;
      link = &state_.routers[next].outputs[opposite(side)];
    } else {
      link = &add_link(depth_);
      link->injects = true;
      link->from = router.outputs[side].to = edges_.size();
      edges_.push_back({.channel = &link->vcs[vcs_ - 1]});
    }
    link->to = &router - state_.routers.data();
    link->outputs = router.outputs;
    link->bid = 1U << side;
    link->win = side << 8;
    for (uint32_t vc = 0; vc < vcs_; ++vc) link->vcs[vc].place |= side << vc_bits_;
  }
}

std::pair<const mesh::Router*, Side> Network::port_of(Attachment at) const {
  const int32_t top = at.router.y < one_mesh_.height ? 0 : one_mesh_.height;
  at.router.y -= top;
  const Position place = one_mesh_.router_of(at.router);
  const int32_t router = router_at_[size_.index({place.x, place.y + top})];
  return {router < 0 ? nullptr : &state_.routers[router], one_mesh_.port_to(at)};
}

TerminalId Network::attach(Attachment at, Terminal& terminal) {
  ensure(size_.contains(at.router) &&
             !one_mesh_.has_link({at.router.x, at.router.y % one_mesh_.height}, at.side),
         "a terminal needs a free port");
  const auto [router, side] = port_of(at);
  if (router == nullptr) return {};
  const uint32_t number = router->outputs[side].to;
  edges_[number].terminal = &terminal;
  return TerminalId(number);
}

void Network::poke(TerminalId terminal, Cycle cycle) {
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
    channel = link.vcs + mesh::if_any(channel->pointers_after.vc - vcs_, channel->pointers_after.vc);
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

template <class Visit>
void Network::for_each_port(const Visit& visit) const {
  for (int32_t place = 0; place < size_.routers(); ++place) {
    for (const Side side : {kEast, kWest, kSouth, kNorth}) {
      if (router_at_[place] >= 0) visit(place * kSides + side, state_.routers[router_at_[place]], side);
    }
    if (const auto [router, side] = port_of({size_.position(place)}); router != nullptr)
      visit(place * kSides + kLocal, *router, side);
  }
}

PortFlits Network::flits() const {
  PortFlits counts;
  counts.out.resize(static_cast<size_t>(size_.routers()) * kSides);
  counts.injected.resize(counts.out.size());
  for_each_port([&](int32_t index, const mesh::Router& router, Side side) {
    counts.out[index] = router.outputs[side].flits;
    if (const RunningLink* in = router.inputs[side]; in != nullptr && in->injects)
      counts.injected[index] = in->flits - edges_[in->from].left;
  });
  return counts;
}

std::vector<int32_t> Network::stalled_ports() const {
  std::vector<int32_t> ports;
  for_each_port([&](int32_t index, const mesh::Router& router, Side side) {
    const RunningLink& link = router.outputs[side];
    // A multicast packet takes a VC only when that has room for all of it.
    if ((link.parked_sides != 0 && link.free != 0) ||
        std::any_of(link.vcs, link.vcs + vcs_, [](const Channel& out) {
          return out.credits == 0 && out.owner != nullptr && out.owner->buffered > 0;
        }))
      ports.push_back(index);
  });
  return ports;
}

bool Network::at_rest() const {
  return std::ranges::all_of(state_.channels, [&](const Channel& channel) {
    return channel.buffered == 0 && channel.front == nullptr &&
           channel.credits == (channel.link->joins_dies ? die_depth_ : depth_);
  });
}

std::vector<std::string> Network::waits() const {
  // The link for which the first stuck packet of each link is bound.
  std::map<const RunningLink*, const RunningLink*> bound_for;
  for (const Channel& in : state_.channels) {
    if (in.buffered == 0) continue;
    const mesh::Visit& visit = *in.front;
    const RunningLink& to =
        in.link->outputs[std::countr_zero(visit.unallocated != 0 ? visit.unallocated : visit.branches)];
    if (!to.ejects) bound_for.emplace(in.link, &to);
  }
  if (bound_for.empty()) return {};
  std::vector<const RunningLink*> path;
  std::set<const RunningLink*> seen;
  const RunningLink* link = bound_for.begin()->first;
  for (; bound_for.contains(link) && seen.insert(link).second; link = bound_for[link]) path.push_back(link);
  if (seen.contains(link)) path.erase(path.begin(), std::ranges::find(path, link));
  std::vector<std::string> lines;
  lines.reserve(path.size());
  for (const RunningLink* stuck : path)
    lines.push_back(fmt::format("a packet in router {} waits for the link to {}",
                                position_text(state_.routers[stuck->to].at),
                                position_text(state_.routers[bound_for[stuck]->to].at)));
  return lines;
}

}  // namespace tilecast
