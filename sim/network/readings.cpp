// What can be read from a Network between its steps.
#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "sim/network/network.hpp"
#include "support/error.hpp"

namespace tilecast {

using mesh::Channel;
using mesh::RunningLink;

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
