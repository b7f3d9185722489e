// The units that a portion becomes, and an estimate of their work.
#pragma once

#include <vector>

#include "arch/cost/crossbar.hpp"
#include "mapper/tile_mapper/cut_model.hpp"
#include "program/model/margins.hpp"

namespace tilecast {

/// How far a portion is spread out.
struct Replication {
  int64_t replicas = 1;
  /// Within each crossbar.
  int64_t copies = 1;
  /// How many units share the channels of its pool. With 0 the pool stays in the root.
  int64_t pool_units = 0;
  /// How many replicas each of those has.
  int64_t pool_replicas = 1;

  bool operator==(const Replication&) const = default;
};

/// Cycles for each frame, of the four parts of a tile.
struct TileLoad {
  double crossbar = 0;
  double vector = 0;
  double in = 0;
  double out = 0;

  TileLoad operator+(const TileLoad& other) const {
    return {crossbar + other.crossbar, vector + other.vector, in + other.in, out + other.out};
  }
  double pace() const { return std::max({crossbar, vector, in / kPortUse, out / kPortUse}); }
};

struct UnitEstimate {
  TileKey key;
  /// Among the stage's portions; among the cluster's pieces, unless it runs the pool.
  size_t portion = 0;
  std::optional<int64_t> piece;
  PixelSet windows;
  Range channels;
  /// Rows of one copy of its weights.
  int64_t rows = 0;
  int64_t copies = 1;
  /// With a flow of its own for every reader; and the least pace that any choice of flows would allow.
  TileLoad load;
  double least_pace = 0;
  int64_t buffer_bytes = 0;
  /// The windows of its pool.
  PixelSet pooled;
  int64_t weight_bits = 8;
  /// Absent if it has no weights.
  std::optional<ReadShape> read;
  RunsOn runs_on;
  /// Keys and values take whole rows of a crossbar.
  bool attends = false;
  /// It joins others whatever the tiling: engines are few, and a loop must fit in one stage.
  bool always_shares = false;
};

/// The units of its widest replica, in the order of their pieces.
std::vector<UnitEstimate> estimate_replica(const CutModel& cut_model, const Portion& portion,
                                           const Replication& replication);
/// The widest of the units that run its pool.
UnitEstimate estimate_pool(const CutModel& cut_model, const Portion& portion, const Replication& replication);
/// All units of a stage, each after those that it reads.
std::vector<UnitEstimate> estimate_stage(const CutModel& cut_model, const Portions& portions,
                                         const std::vector<Replication>& replications);

}  // namespace tilecast
