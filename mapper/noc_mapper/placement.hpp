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
};

/// Moves tiles to lower the bytes that cross links. With dies, it first lowers only those between them.
void anneal(Layout& layout, const std::vector<Net>& nets, const Topology& topology, uint64_t seed,
            Effort effort);

/// A place for each tile.
std::vector<Position> place_tiles(const Stage& stage, const Packing& packing, const Floor& floor,
                                  const MappingConfig& config, Effort effort, const PlacementMemo& memo = {});

}  // namespace tilecast
