#include "sim/network/network.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "sim/network/router.hpp"
#include "support/error.hpp"

namespace tilecast {

using mesh::kAtEdge;
using mesh::kSideBits;
using mesh::kSideMask;
using mesh::Slot;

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
      state_(size_.routers(), vc_bits_, topology.noc().router_cycles == 1),
      source_credits_(static_cast<size_t>(size_.routers()) << (kSideBits + vc_bits_)),
      edges_(static_cast<size_t>(size_.routers()) << kSideBits),
      die_links_(topology.die_link(), topology.has_dies() ? edges_.size() : 0,
                 flight_cycles_ - topology.noc().link_cycles, credit_cycles_ - topology.noc().link_cycles),
      wheel_(std::bit_ceil<uint64_t>(std::max(flight_cycles_, credit_cycles_) + 1)),
      wheel_mask_(std::ssize(wheel_) - 1) {
  // That many take about half a gigabyte.
  constexpr int64_t kMostChannels = 1 << 20;
  const int64_t routers =
      meshes * (in_use.empty() ? one_mesh_.grid().routers() : std::ranges::count(in_use, true));
  require(routers << vc_bits_ <= kMostChannels,
          "{} routers in use with {} virtual channels are too many to simulate; lower noc.vcs to 8, or use "
          "at most {} routers",
          routers, vcs_, kMostChannels >> vc_bits_);

  state_.has_dies = topology.has_dies();
  for (int32_t index = 0; index < size_.routers(); ++index) {
    const int32_t place = index % one_mesh_.routers();
    const Position at = state_.routers[index].at = one_mesh_.position(place);
    if (one_mesh_.router_of(at) != at || (!in_use.empty() && !in_use[place])) continue;
    for (int32_t side = 0; side < kLocal + one_mesh_.tiles_per_router; ++side)
      connect(index, static_cast<Side>(side), topology);
  }
}

void Network::connect(int32_t router, Side side, const Topology& topology) {
  const Attachment at = {state_.routers[router].at, side};
  const bool linked = one_mesh_.has_link(at.router, side);
  const bool joins_dies = topology.joins_dies(at);
  state_.routers[router].links |= static_cast<uint32_t>(linked) << side;
  const uint32_t own = (router << kSideBits | side) << vc_bits_;
  const uint32_t across = linked ? port_of({one_mesh_.across(size_.position(router), side), opposite(side)})
                                       << vc_bits_
                                 : own | kAtEdge;
  auto [flit_mail, credit_mail] =
      linked ? std::pair(mesh::kArrivals, mesh::kCredits) : std::pair(mesh::kEjections, mesh::kSourceCredits);
  if (joins_dies) std::tie(flit_mail, credit_mail) = std::pair(mesh::kDieFlits, mesh::kDieCredits);
  mesh::RouterPort& port = state_.ports[own >> vc_bits_] = {};
  port.free = UINT32_MAX >> (32 - vcs_);
  port.side = side;
  port.vcs = &state_.inputs[own];
  for (uint32_t vc = 0; vc < vcs_; ++vc) {
    state_.outputs[own | vc] = {.downstream = across | vc,
                                .credits = static_cast<uint16_t>(joins_dies ? die_depth_ : depth_),
                                .mail = flit_mail};
    source_credits_[own | vc] = depth_;
    port.vcs[vc].out = &state_.outputs[own];
    port.vcs[vc].upstream = (across & ~kAtEdge) | vc;
    port.vcs[vc].credit_mail = credit_mail;
    port.vcs[vc].pointers_after.vc = vc + 1;
  }
}

void Network::attach(Attachment at, Terminal& terminal) {
  ensure(size_.contains(at.router) && !has_link(at), "a terminal needs a free port");
  Edge& edge = edges_[port_of(at)];
  edge.terminal = &terminal;
  edge.vc = vcs_ - 1;
}

void Network::poke(Attachment at, Cycle cycle) { schedule_poke(port_of(at), std::max(cycle, now_ + 1)); }

void Network::pause(Attachment at, Cycle until) {
  Edge& edge = edges_[port_of(at)];
  if (until <= std::max(now_, edge.paused_until)) return;
  edge.paused_until = until;
  paused_until_ = std::max(paused_until_, until);
  schedule_poke(port_of(at), until);
}

void Network::schedule_poke(uint32_t port, Cycle cycle) {
  pokes_.add(cycle, port);
  next_ = std::min(next_, cycle);
}

Cycle Network::next_due() const {
  const Cycle late = std::min(die_links_.next_due(), pokes_.next());
  for (Cycle cycle = now_ + 1; cycle <= std::min(now_ + wheel_mask_, late); ++cycle) {
    if (!wheel_[cycle & wheel_mask_].empty()) return cycle;
  }
  return late;
}

void Network::step() {
  now_ = next_;
  Slot& due = slot_at(now_);
  if (due.ejections.size() > 0) eject(due);
  while (pokes_.next() == now_) take_poke(pokes_.take());
  for (const uint32_t channel : due.source_credits) {
    if (source_credits_[channel]++ == 0) wake_source(channel >> vc_bits_);
  }
  if (!awake_sources_.empty()) inject();
  if (state_.has_dies) die_links_.deliver(due, now_);
  mesh::step_routers(state_, {.due = due,
                              .flits = slot_at(now_ + flight_cycles_),
                              .credits = slot_at(now_ + credit_cycles_),
                              .source_credits = slot_at(now_ + kInjectionCycles)});
  if (state_.has_dies) die_links_.send(state_, now_);
  due.source_credits.clear();
  due.credits.clear();
  due.arrivals.clear();
  next_ = state_.busy() || !awake_sources_.empty() ? now_ + 1 : next_due();
}

void Network::eject(Slot& due) {
  mesh::Worklist& credits = slot_at(now_ + credit_cycles_).credits;
  if (paused_until_ <= now_) {
    credits.append(due.ejections);
  } else {
    for (const uint32_t output : due.ejections) {
      Edge& edge = edges_[output >> vc_bits_];
      if (edge.paused_until > now_) {
        edge.withheld.push_back(output);
      } else {
        credits.add(output);
      }
    }
  }
  due.ejections.clear();
  for (const mesh::Delivery delivery : due.deliveries) {
    Terminal* terminal = edges_[delivery.port].terminal;
    ensure(terminal != nullptr, "a packet left the mesh where nothing is attached");
    terminal->deliver(delivery.tag, now_);
  }
  due.deliveries.clear();
}

void Network::take_poke(uint32_t port) {
  Edge& edge = edges_[port];
  edge.has_work = true;
  wake_source(port);
  if (edge.withheld.empty() || edge.paused_until > now_) return;
  mesh::Worklist& credits = slot_at(now_ + credit_cycles_).credits;
  for (const uint32_t output : edge.withheld) credits.add(output);
  edge.withheld.clear();
}

void Network::wake_source(uint32_t port) {
  Edge& edge = edges_[port];
  if (edge.awake || !edge.has_work) return;
  edge.awake = true;
  awake_sources_.push_back(port);
}

/// Each source sends one flit if it can, or else sleeps until a credit or a poke comes.
void Network::inject() {
  mesh::Worklist& arrivals = slot_at(now_ + kInjectionCycles).arrivals;
  uint32_t* next = arrivals.open(awake_sources_.size());
  auto kept = awake_sources_.begin();
  for (const uint32_t port : awake_sources_) {
    Edge& edge = edges_[port];
    const bool has_flit = edge.left > 0 || start_packet(port);
    const uint32_t channel = port << vc_bits_ | edge.vc;
    if (!has_flit || source_credits_[channel] == 0) {
      edge.awake = false;
      continue;
    }
    --source_credits_[channel];
    --edge.left;
    *next++ = channel;
    *kept++ = port;
  }
  arrivals.close(next);
  awake_sources_.erase(kept, awake_sources_.end());
}

__attribute__((noinline)) bool Network::start_packet(uint32_t port) {
  Edge& edge = edges_[port];
  uint32_t vc = edge.vc;
  do {
    vc = vc + 1 == vcs_ ? 0 : vc + 1;
  } while (vc != edge.vc && source_credits_[port << vc_bits_ | vc] == 0);
  if (source_credits_[port << vc_bits_ | vc] == 0) return false;
  const std::optional<Packet> packet = edge.terminal->take(now_);
  edge.has_work = packet.has_value();
  if (!packet) return false;
  edge.vc = vc;
  edge.left = packet->flits;
  edge.injected += packet->flits;
  const Position last = one_mesh_.router_of(packet->to);
  state_.enqueue(port << vc_bits_ | vc,
                 {.route = packet->route == nullptr ? nullptr : packet->route->data(),
                  .tag = packet->tag,
                  .hop = 0,
                  .next = mesh::kNoVisit,
                  .flits = static_cast<uint16_t>(packet->flits),
                  .to_x = static_cast<uint8_t>(last.x),
                  .to_y = static_cast<uint8_t>(last.y),
                  .to_tile = static_cast<uint8_t>(one_mesh_.port_to({packet->to}) - kLocal)});
  return true;
}

PortFlits Network::flits() const {
  PortFlits counts;
  counts.out.resize(static_cast<size_t>(size_.routers()) * kSides);
  counts.injected.resize(counts.out.size());
  for (int32_t place = 0; place < size_.routers(); ++place) {
    for (const Side side : {kEast, kWest, kSouth, kNorth, kLocal}) {
      const uint32_t port = side == kLocal ? port_of({size_.position(place)}) : place << kSideBits | side;
      counts.out[place * kSides + side] = state_.ports[port].flits_out;
      counts.injected[place * kSides + side] = edges_[port].injected - edges_[port].left;
    }
  }
  return counts;
}

std::vector<int32_t> Network::stalled_ports() const {
  const auto is_stalled = [&](uint32_t port, uint32_t vc) {
    const mesh::OutputVc& out = state_.outputs[port << vc_bits_ | vc];
    // A multicast packet takes a VC only when that has room for all of it.
    if (out.alarm > 1) return true;
    return out.credits == 0 && out.owner != mesh::OutputVc::kNoOwner &&
           state_.inputs[(port & ~kSideMask) << vc_bits_ | out.owner].buffered > 0;
  };
  std::vector<int32_t> ports;
  for (int32_t place = 0; place < size_.routers(); ++place) {
    for (const Side side : {kEast, kWest, kSouth, kNorth, kLocal}) {
      const uint32_t port = side == kLocal ? port_of({size_.position(place)}) : place << kSideBits | side;
      bool stalls = false;
      for (uint32_t vc = 0; vc < vcs_ && !stalls; ++vc) stalls = is_stalled(port, vc);
      if (stalls) ports.push_back(place * kSides + side);
    }
  }
  return ports;
}

bool Network::at_rest() const {
  for (uint32_t port = 0; port < state_.ports.size(); ++port) {
    for (uint32_t vc = 0; state_.ports[port].vcs != nullptr && vc < vcs_; ++vc) {
      const uint32_t channel = port << vc_bits_ | vc;
      const mesh::InputVc& in = state_.inputs[channel];
      const mesh::OutputVc& out = state_.outputs[channel];
      if (in.buffered != 0 || in.front != mesh::kNoVisit ||
          out.credits != (out.mail == mesh::kDieFlits ? die_depth_ : depth_) ||
          source_credits_[channel] != depth_)
        return false;
    }
  }
  return true;
}

std::vector<std::string> Network::waits() const {
  constexpr uint32_t kNoPort = UINT32_MAX;
  // The port to which the first stuck packet of each input port is bound.
  std::vector<uint32_t> bound_for(edges_.size(), kNoPort);
  for (uint32_t input = 0; input < state_.inputs.size(); ++input) {
    const mesh::InputVc& in = state_.inputs[input];
    const uint32_t sides = in.unallocated != 0 ? in.unallocated : in.branches;
    if (in.buffered == 0 || sides == 0 || bound_for[input >> vc_bits_] != kNoPort) continue;
    const uint32_t out_port = (input >> vc_bits_ & ~kSideMask) | std::countr_zero(sides);
    const uint32_t downstream = state_.outputs[out_port << vc_bits_].downstream;
    if ((downstream & kAtEdge) == 0) bound_for[input >> vc_bits_] = downstream >> vc_bits_;
  }
  std::vector<uint32_t> path;
  std::set<uint32_t> seen;
  auto port = static_cast<uint32_t>(
      std::ranges::find_if(bound_for, [](uint32_t to) { return to != kNoPort; }) - bound_for.begin());
  for (; port < bound_for.size() && bound_for[port] != kNoPort && seen.insert(port).second;
       port = bound_for[port]) {
    path.push_back(port);
  }
  if (seen.contains(port)) path.erase(path.begin(), std::ranges::find(path, port));
  std::vector<std::string> lines;
  lines.reserve(path.size());
  for (const uint32_t stuck : path) {
    const Position at = state_.routers[stuck >> kSideBits].at;
    lines.push_back(fmt::format("a packet in router {} waits for the link to {}", position_text(at),
                                position_text(state_.routers[bound_for[stuck] >> kSideBits].at)));
  }
  return lines;
}

}  // namespace tilecast
