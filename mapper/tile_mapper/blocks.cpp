#include "mapper/tile_mapper/blocks.hpp"

#include <set>

#include "ir/error.hpp"

namespace tilecast {
namespace {

/// Rows are in order of tap and then channel.
std::vector<std::vector<RowRun>> fill_tiles(Range slice, int64_t taps, const Arch& arch) {
  const int64_t rows =
      arch.mapping.slice_align ? arch.tile.rows / slice.size() * slice.size() : arch.tile.rows;
  std::vector<std::vector<RowRun>> tiles;
  for (const Range tile : pieces({0, taps * slice.size()}, rows)) {
    std::vector<RowRun>& runs = tiles.emplace_back();
    for (int64_t tap = tile.begin / slice.size(); tap * slice.size() < tile.end; ++tap) {
      const int64_t shift = slice.begin - tap * slice.size();
      runs.push_back({tap, slice.overlap({tile.begin + shift, tile.end + shift})});
    }
  }
  return tiles;
}

/// The layer's input channels, box by box. After a channel shuffle the boxes interleave, and count as one.
std::vector<Range> box_ranges(const Operand& input) {
  std::vector<Range> ranges;
  std::set<StreamId> seen;
  int64_t at = 0;
  for (const Box& box : input) {
    if (!seen.insert(box.stream).second) return {{0, operand_channels(input)}};
    ranges.push_back({at, at + box.channels.size()});
    at += box.channels.size();
  }
  return ranges;
}

/// Whole groups, as many as one tile holds along its diagonal; or the parts of a group that is wider than a
/// tile.
std::vector<Range> cluster_columns(const Matrix& matrix, const Arch& arch, int64_t most_columns) {
  const int64_t groups = std::min({most_columns / matrix.group_outputs, arch.tile.cols / matrix.group_inputs,
                                   arch.tile.rows / (std::ssize(matrix.runs) * matrix.group_inputs)});
  if (groups > 1) return pieces(matrix.columns, groups * matrix.group_outputs);
  std::vector<Range> clusters;
  for (const Range group : pieces(matrix.columns, matrix.group_outputs)) {
    for (const Range part : pieces(group, most_columns)) clusters.push_back(part);
  }
  return clusters;
}

}  // namespace

std::vector<Cluster> cut_into_blocks(const Layer& layer, const Arch& arch, int64_t most_columns) {
  std::vector<Cluster> clusters;
  if (!layer.matrix) {
    for (const Range columns : pieces({0, operand_channels(layer.input)}, most_columns))
      clusters.push_back({columns, {{columns, {{}}}}});
    return clusters;
  }
  const Matrix& matrix = *layer.matrix;
  const int64_t widest_slice =
      arch.mapping.slice_align ? std::min(arch.tile.cols, arch.tile.rows) : arch.tile.cols;
  const bool grouped = matrix.group_outputs < matrix.columns.size();
  const std::vector<Range> boxes = box_ranges(layer.input);
  int64_t tiles = 0;
  for (const Range columns : cluster_columns(matrix, arch, most_columns)) {
    Cluster& cluster = clusters.emplace_back(Cluster{columns});
    const Range inputs = {columns.begin / matrix.group_outputs * matrix.group_inputs,
                          ceil_div(columns.end, matrix.group_outputs) * matrix.group_inputs};
    for (const Range box : grouped ? std::vector{inputs} : boxes) {
      for (const Range slice : pieces(box, widest_slice)) {
        cluster.blocks.push_back({slice, fill_tiles(slice, std::ssize(matrix.runs), arch)});
        tiles += std::ssize(cluster.blocks.back().tiles);
        require(tiles <= kMaxMeshSide * kMaxMeshSide,
                "layer '{}' alone needs more tiles than the largest mesh has ({}x{}); raise "
                "tile.crossbar.rows or cols",
                layer.operators.front().name, kMaxMeshSide, kMaxMeshSide);
      }
    }
  }
  return clusters;
}

}  // namespace tilecast
