// Cuts a layer's weights to the size of a crossbar. `mapping.tiling: blocks` is the scheme of Maptools
// (github.com/MiskaMoska/maptools), widened to any ratio of rows to columns, to groups and to boxes.
#pragma once

#include <vector>

#include "arch/arch.hpp"
#include "ir/device_graph.hpp"

namespace tilecast {

/// The rows of a cluster that one crossbar holds. A layer without weights has one piece, with none.
struct Piece {
  int64_t block = 0;
  int64_t index = 0;
  std::vector<RowRun> runs;
  /// The input channels that it is sent. All of a block's pieces share one multicast of its slice.
  Range channels;

  int64_t rows() const;
};

struct Cluster {
  Range columns;
  std::vector<Piece> pieces;
};

/// What one unit can hold.
struct Capacity {
  int64_t rows = 0;
  /// The most input channels of a block, and output channels of a cluster.
  int64_t cols = 0;
  int64_t most_columns = 0;
  /// An engine stores no zeros between groups, and gains nothing from blocks.
  bool is_engine = false;
};
/// An engine's unit has as many weights as the type's crossbar would, or as fill half of its buffers if those
/// are fixed.
Capacity capacity_of(const Layer& layer, const TileConfig& tile, bool is_engine);

/// No cluster has more than `most_columns` output channels. Refuses a layer that no mesh could hold.
std::vector<Cluster> cut_into_clusters(const Layer& layer, const MappingConfig& mapping,
                                       const Capacity& room);

}  // namespace tilecast
