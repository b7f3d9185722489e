#pragma once

#include <vector>

#include "program/program.hpp"

namespace tilecast {

/// Ends that one tree of links must join.
struct Net {
  /// Units by their number; the host port comes after them. The first is the source, or a merge's root.
  std::vector<int32_t> pins;
  int64_t bytes = 0;
  bool is_merge = false;
};

/// A net for each cluster's partial sums, and one for each other flow.
std::vector<Net> nets_of(const Stage& stage);

/// Moves the units to lower the bytes that cross links. `places` ends with the host port's router, which
/// stays.
void anneal(std::vector<Position>& places, const std::vector<Net>& nets, MeshSize mesh, uint64_t seed);

/// A tile for each unit.
IdVector<UnitId, Position> place_units(const Stage& stage, MeshSize mesh, Position host,
                                       const MappingConfig& config);

}  // namespace tilecast
