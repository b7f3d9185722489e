// Lays out a Network's routers and links.
#include <algorithm>
#include <bit>

#include "sim/network/network.hpp"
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

}  // namespace tilecast
