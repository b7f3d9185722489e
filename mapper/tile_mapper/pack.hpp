#pragma once

#include "mapper/tile_mapper/estimate.hpp"
#include "program/packing.hpp"

namespace tilecast {

struct Packed {
  Packing packing;
  /// Where each unit's weights start in its crossbar.
  IdVector<UnitId, Position> corners;
};

/// With dense tiling, units share a tile if their weights and buffers fit and their work leaves it time to
/// spare at `pace`. Otherwise each has its own.
Packed pack_units(const std::vector<UnitEstimate>& units, const Arch& arch, double pace);

}  // namespace tilecast
