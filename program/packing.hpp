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

  int64_t tiles() const { return std::ssize(pins); }
};

}  // namespace tilecast
