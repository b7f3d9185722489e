// Where things are in a floor plan. page/floor.js draws routes on the same grid.
#pragma once

#include <cstdint>

namespace tilecast::floor_grid {

/// A cell has its tile in the middle.
inline constexpr int kCell = 60;
inline constexpr int kTile = 38;
inline constexpr int kMargin = 34;
/// From a tile's centre to the mark of a port beside it; and from the middle of a link to each direction's
/// line.
inline constexpr int kPortOffset = 40;
inline constexpr int kLaneOffset = 7;

inline int centre(int32_t at) { return kMargin + at * kCell + kCell / 2; }
inline int extent(int32_t cells) { return 2 * kMargin + cells * kCell; }
inline int corner(int32_t at) { return centre(at) - kTile / 2; }

}  // namespace tilecast::floor_grid
