#pragma once

#include <optional>
#include <vector>

#include "program/program.hpp"

namespace tilecast {

/// Which units of a stage share a tile, before the tiles have places.
struct Packing {
  IdVector<UnitId, int32_t> tile_of;
  /// For each tile, where the user has pinned it.
  std::vector<std::optional<Position>> pins;
  /// The cycles from frame to frame that the tile mapper aims at.
  double pace = 0;

  /// For each tile, its type.
  std::vector<int32_t> types;

  int64_t tiles() const { return std::ssize(pins); }
  int64_t tiles_of(int32_t type) const { return std::ranges::count(types, type); }
  /// Whether there are enough tiles of each type.
  bool fits(const std::vector<int64_t>& counts) const {
    for (int32_t type = 0; type < std::ssize(counts); ++type) {
      if (tiles_of(type) > counts[type]) return false;
    }
    return true;
  }
};

}  // namespace tilecast
