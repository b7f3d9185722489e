// Routes on a mesh that lacks some links. Neighbours' levels always differ by one, since a mesh has no cycle
// of odd length.
#include <map>

#include "arch/topology/topology.hpp"
#include "support/error.hpp"

namespace tilecast {

void Topology::find_levels(Position root) {
  levels_.assign(mesh_.routers(), kUnreached);
  levels_[mesh_.index(root)] = 0;
  std::vector<Position> open = {root};
  for (size_t next = 0; next < open.size(); ++next) {
    const Position at = open[next];
    for (const Side side : {kEast, kWest, kSouth, kNorth}) {
      const Position to = mesh_.across(at, side);
      if (!works({at, side}) || level(to) != kUnreached) continue;
      levels_[mesh_.index(to)] = level(at) + 1;
      open.push_back(to);
    }
  }
}

/// First all that can be reached towards the root, which the root itself can; then the rest, away from it.
Topology::Headings Topology::headings_from(Position source) const {
  if (is_whole()) return {};
  const Position first = mesh_.router_of(source);
  Headings headings(mesh_.routers(), kLocal);
  // By their distance from the source.
  std::vector<std::vector<Position>> reached = {{first}};
  for (const bool to_root : {true, false}) {
    for (size_t links = 0; links < reached.size(); ++links) {
      std::vector<Position> further;
      for (const Position at : reached[links]) {
        for (const Side side : {kEast, kWest, kSouth, kNorth}) {
          const Position to = mesh_.across(at, side);
          if (!works({at, side}) || leads_to_root({at, side}) != to_root || to == first ||
              headings[mesh_.index(to)] != kLocal)
            continue;
          headings[mesh_.index(to)] = side;
          further.push_back(to);
        }
      }
      if (further.empty()) continue;
      reached.resize(std::max(reached.size(), links + 2));
      extend(reached[links + 1], further);
    }
  }
  return headings;
}

Route Topology::route(Position from, const std::vector<Attachment>& ends, const Headings& headings) const {
  if (is_whole()) return xy_route(mesh_, from, ends);
  const Position first = mesh_.router_of(from);
  std::map<Position, uint8_t> sides;
  for (const Attachment& end : ends) {
    Position at = mesh_.router_of(end.router);
    sides[at] |= 1U << mesh_.port_to(end);
    while (at != first) {
      const Side heading = headings[mesh_.index(at)];
      ensure(heading != kLocal, "a flow is routed to a router that is cut off");
      at = mesh_.across(at, opposite(heading));
      sides[at] |= 1U << heading;
    }
  }
  return route_of_sides(mesh_, first, [&](Position at) { return sides[at]; });
}

}  // namespace tilecast
