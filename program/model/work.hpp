// A unit's work, from its shape and its tile. It needs no weights, so the planner can ask before a unit
// exists.
#pragma once

#include <optional>
#include <span>

#include "arch/cost/crossbar.hpp"
#include "program/program.hpp"

namespace tilecast {

/// Counts are for one frame. The planner's may be fractions.
struct UnitShape {
  /// Absent if it has no weights.
  std::optional<ReadShape> read;
  int64_t copies = 1;
  int64_t lanes = 0;
  double windows = 0;
  std::span<const Step> steps;
  /// Of the results of each pool among the steps.
  double pooled_share = 1;

  int32_t tile_type = 0;
  const Attention* attention = nullptr;
  bool attends_on_engine = false;

  static UnitShape of(const Unit& unit);
};

double passes_per_frame(const UnitShape& shape);

/// The cycles for which one frame keeps each engine at work. A matrix engine's count as the crossbar's: a
/// tile that has both feeds them in turn.
struct EngineCycles {
  double crossbar = 0;
  double vector = 0;
};
EngineCycles engine_cycles(const UnitShape& shape, const Arch& arch);

/// The same for a unit that has been built, in whole cycles.
struct UnitWork {
  int64_t crossbar_cycles = 0;
  int64_t vector_cycles = 0;

  int64_t busy_cycles() const { return std::max(crossbar_cycles, vector_cycles); }
};
UnitWork work_per_frame(const Unit& unit, const Arch& arch);

/// Cycles for the vector unit to pass over one pixel.
inline int64_t pass_cycles(int64_t lanes, const TileConfig& tile) {
  return ceil_div(lanes, tile.vector_lanes);
}
inline int64_t pass_cycles(const Unit& unit, const TileConfig& tile) {
  return pass_cycles(unit.channels.size(), tile);
}

inline int64_t pass_cycles(const Unit& unit, const Arch& arch) {
  return pass_cycles(unit, arch.tile_of(unit.runs_on.type));
}

/// Cycles for one read of the unit's weights, or for its mean query; zero if it has neither.
int64_t read_cycles(const Unit& unit, const Arch& arch);

}  // namespace tilecast
