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

/// No cluster has more than `most_columns` output channels. Refuses a layer that no mesh could hold.
std::vector<Cluster> cut_into_clusters(const Layer& layer, const Arch& arch, int64_t most_columns);

}  // namespace tilecast
