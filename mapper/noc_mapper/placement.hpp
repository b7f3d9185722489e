#pragma once

#include <vector>

#include "mapper/noc_mapper/noc_mapper.hpp"

namespace tilecast {

/// Ends that one tree of links must join.
struct Net {
  /// Tiles by their number; the host ports come after them. The first is the source, or a merge's root.
  std::vector<int32_t> pins;
  int64_t bytes = 0;
  bool is_merge = false;
};

/// The places of the tiles, and then of the host ports' routers.
struct Layout {
  std::vector<Position> places;
  /// The tiles that may move, and by MeshSize::index the places that they may not take and the type of each.
  std::vector<int32_t> movable;
  std::vector<bool> barred;
  std::vector<int32_t> types;
  /// Routers whose links are to be left to their own ports.
  std::vector<Position> pressed;
};

/// Moves tiles to lower the bytes that cross links. With dies, it first lowers only those between them.
void anneal(Layout& layout, const std::vector<Net>& nets, const Topology& topology, uint64_t seed,
            Effort effort);

/// Moves tiles off the topology's own routes' busiest links, at some cost in length. It leaves alone a whole
/// mesh on which no router is pressed and no link has more than `crowded_bytes`. No net may be a merge of
/// more than two pins.
void relieve_links(Layout& layout, const std::vector<Net>& nets, const Topology& topology,
                   double crowded_bytes, uint64_t seed, Effort effort);

/// Gives each unit the place of its tile.
void place_tiles(Stage& stage, const Packing& packing, const Floor& floor, Placement placement,
                 const PlaceOptions& options);

/// Moves the tiles of a placed stage, whose merge trees are grown, until its links have room at `pace`.
void spread_tiles(Stage& stage, const Packing& packing, const Floor& floor, double pace,
                  const PlaceOptions& options);

}  // namespace tilecast
