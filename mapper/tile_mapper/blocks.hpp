// `mapping.tiling: blocks`. The scheme is that of Maptools (github.com/MiskaMoska/maptools), widened to any
// ratio of rows to columns, to groups and to boxes.
#pragma once

#include <vector>

#include "arch/arch.hpp"
#include "ir/device_graph.hpp"

namespace tilecast {

struct Block {
  /// The input channels that it reads: its slice.
  Range channels;
  /// The weight rows of each of its tiles. A layer without weights has one tile with none.
  std::vector<std::vector<RowRun>> tiles;
};

struct Cluster {
  Range columns;
  std::vector<Block> blocks;
};

/// No cluster has more than `most_columns` output channels. Refuses a layer that no mesh could hold.
std::vector<Cluster> cut_into_blocks(const Layer& layer, const Arch& arch, int64_t most_columns);

}  // namespace tilecast
