// Places and routes on the mesh.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tilecast {

struct Position {
  int32_t x = 0;
  int32_t y = 0;

  auto operator<=>(const Position&) const = default;
};

inline int32_t distance(Position a, Position b) { return std::abs(a.x - b.x) + std::abs(a.y - b.y); }
/// "(3, 4)".
std::string position_text(Position position);

/// A router's ports, in the order in which its arbiters go round. East is +x and south is +y.
enum Side : uint8_t { kEast, kWest, kSouth, kNorth, kLocal };
inline constexpr int kSides = 5;
/// A router that tiles share has a port for each, from kLocal on.
inline constexpr int kMostPorts = 8;

std::string_view side_name(Side side);

/// For any side but kLocal.
constexpr Side opposite(Side side) { return static_cast<Side>(side ^ 1U); }

constexpr Position beside(Position at, Side side) {
  return {at.x + (side == kEast ? 1 : 0) - (side == kWest ? 1 : 0),
          at.y + (side == kSouth ? 1 : 0) - (side == kNorth ? 1 : 0)};
}

/// The next step along x, then y; kLocal on arrival.
constexpr Side xy_step(Position at, Position to) {
  if (at.x != to.x) return at.x < to.x ? kEast : kWest;
  if (at.y != to.y) return at.y < to.y ? kSouth : kNorth;
  return kLocal;
}

/// Where packets enter and leave the mesh: a tile's place and kLocal, or a free side of an edge router.
struct Attachment {
  Position router;
  Side side = kLocal;

  auto operator<=>(const Attachment&) const = default;
};

/// It counts tiles. A router that two of a row share, or a square of four, has the place of the first.
struct MeshSize {
  int32_t width = 1;
  int32_t height = 1;
  int32_t tiles_per_router = 1;

  /// The places for routers: one for each tile, even if it shares another's.
  int32_t routers() const { return width * height; }
  int32_t index(Position at) const { return at.y * width + at.x; }
  Position position(int32_t index) const { return {index % width, index / width}; }
  bool contains(Position at) const { return at.x >= 0 && at.x < width && at.y >= 0 && at.y < height; }
  /// The tiles of one router, along x and y.
  Position span() const { return {tiles_per_router > 1 ? 2 : 1, tiles_per_router > 2 ? 2 : 1}; }
  Position router_of(Position tile) const { return {tile.x & -span().x, tile.y & -span().y}; }
  /// The routers that there really are.
  MeshSize grid() const { return {(width + span().x - 1) / span().x, (height + span().y - 1) / span().y}; }
  /// The next router towards that side.
  Position across(Position router, Side side) const {
    const Position step = beside({}, side);
    return {router.x + step.x * span().x, router.y + step.y * span().y};
  }
  /// Whether that side of the router leads to another router.
  bool has_link(Position at, Side side) const {
    return side < kLocal && router_of(at) == at && contains(across(at, side));
  }
  /// The port of its router that leads to it.
  Side port_to(Attachment at) const {
    const Position first = router_of(at.router);
    return at.side == kLocal ? static_cast<Side>(kLocal + at.router.x - first.x + 2 * (at.router.y - first.y))
                             : at.side;
  }
  /// Numbers every port of every router.
  int32_t port_index(Position at, Side side) const { return index(at) * kSides + side; }
};

/// One router that a packet visits.
struct Hop {
  Position router;
  /// A bit for each port by which it leaves.
  uint8_t sides = 0;
  /// Its next hops lie together from here on: one for each of `sides` that has a link, in order.
  int32_t first_child = 0;

  bool leaves_by(Side side) const { return ((sides >> side) & 1U) != 0; }
};

/// A tree of hops; the first is the sender's router.
using Route = std::vector<Hop>;

inline bool is_multicast(const Route& route) {
  return std::ranges::any_of(route, [](const Hop& hop) { return (hop.sides & (hop.sides - 1)) != 0; });
}

/// Calls `visit(router, side)` for each port by which the route leaves a router, or `visit(tile, kLocal)`.
template <class Visit>
void for_each_exit(const Route& route, Visit&& visit) {
  for (const Hop& hop : route) {
    for (const Side side : {kEast, kWest, kSouth, kNorth}) {
      if (hop.leaves_by(side)) visit(hop.router, side);
    }
    for (int32_t tile = 0; hop.sides >> (kLocal + tile) != 0; ++tile) {
      if (hop.leaves_by(static_cast<Side>(kLocal + tile)))
        visit(Position{hop.router.x + tile % 2, hop.router.y + tile / 2}, kLocal);
    }
  }
}

/// The tree that starts at `from`, and leaves each router by the sides that `sides_at` gives a bit for.
Route route_of_sides(MeshSize mesh, Position from, const std::function<uint8_t(Position)>& sides_at);
/// The union of paths that share their first router and, once they have parted, never meet again.
/// Each path is the sides by which it leaves its routers; the last leaves the mesh.
Route route_of_paths(MeshSize mesh, Position from, const std::vector<std::vector<Side>>& paths);
/// The union of the paths along x, then y, from a tile or a router to each of `ends`.
Route xy_route(MeshSize mesh, Position from, const std::vector<Attachment>& ends);

}  // namespace tilecast
