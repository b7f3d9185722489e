#include "arch/topology/geometry.hpp"

#include <array>
#include <map>

#include "support/error.hpp"

namespace tilecast {

std::string position_text(Position position) { return fmt::format("({}, {})", position.x, position.y); }

std::string_view side_name(Side side) {
  constexpr std::array<std::string_view, kSides> kNames = {"east", "west", "south", "north", "local"};
  return kNames.at(side);
}

Route route_of_sides(MeshSize mesh, Position from, const std::function<uint8_t(Position)>& sides_at) {
  Route route = {{from}};
  for (size_t i = 0; i < route.size(); ++i) {
    ensure(std::ssize(route) <= mesh.routers(), "paths meet again after they have parted");
    route[i].sides = sides_at(route[i].router);
    route[i].first_child = static_cast<int32_t>(route.size());
    const Hop hop = route[i];
    for (const Side side : {kEast, kWest, kSouth, kNorth}) {
      if (hop.leaves_by(side) && mesh.has_link(hop.router, side))
        route.push_back({mesh.across(hop.router, side)});
    }
  }
  return route;
}

Route route_of_paths(MeshSize mesh, Position from, const std::vector<std::vector<Side>>& paths) {
  std::map<Position, uint8_t> sides;
  for (const auto& path : paths) {
    Position at = from;
    for (const Side side : path) {
      sides[at] |= 1U << side;
      at = mesh.across(at, side);
    }
  }
  return route_of_sides(mesh, from, [&](Position at) { return sides[at]; });
}

Route xy_route(MeshSize mesh, Position from, const std::vector<Attachment>& ends) {
  const Position first = mesh.router_of(from);
  std::vector<std::vector<Side>> paths;
  for (const Attachment& end : ends) {
    const Position last = mesh.router_of(end.router);
    std::vector<Side>& path = paths.emplace_back();
    for (Position at = first; at != last; at = mesh.across(at, path.back()))
      path.push_back(xy_step(at, last));
    path.push_back(mesh.port_to(end));
  }
  return route_of_paths(mesh, first, paths);
}

}  // namespace tilecast
