#include "mapper/tile_mapper/clusters.hpp"

#include <set>

#include "arch/cost/crossbar.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// Rows are in order of tap and then channel.
void add_block(std::vector<Piece>& cut, Range slice, int64_t taps, int64_t most_rows, bool must_align) {
  const int64_t rows = must_align ? most_rows / slice.size() * slice.size() : most_rows;
  const int64_t block = cut.empty() ? 0 : cut.back().block + 1;
  for (const Range tile : pieces({0, taps * slice.size()}, rows)) {
    Piece& piece = cut.emplace_back(Piece{.block = block, .index = tile.begin / rows, .channels = slice});
    for (int64_t tap = tile.begin / slice.size(); tap * slice.size() < tile.end; ++tap) {
      const int64_t shift = slice.begin - tap * slice.size();
      piece.runs.push_back({tap, slice.overlap({tile.begin + shift, tile.end + shift})});
    }
  }
}

/// Rows are in order of channel and then tap, so that few tiles need be sent any one channel.
void add_dense_block(std::vector<Piece>& cut, Range inputs, int64_t taps, int64_t most_rows,
                     bool must_align) {
  const int64_t all = taps * inputs.size();
  const int64_t aligned = most_rows / taps * taps;
  const bool aligns = aligned > 0 && (must_align || ceil_div(all, aligned) == ceil_div(all, most_rows));
  const int64_t rows = aligns ? aligned : most_rows;
  for (const Range tile : pieces({inputs.begin * taps, inputs.end * taps}, rows)) {
    Piece& piece = cut.emplace_back(Piece{
        .block = 0, .index = std::ssize(cut), .channels = {tile.begin / taps, ceil_div(tile.end, taps)}});
    for (int64_t tap = 0; tap < taps; ++tap) {
      const Range channels = {ceil_div(tile.begin - tap, taps), ceil_div(tile.end - tap, taps)};
      if (!channels.empty()) piece.runs.push_back({tap, channels});
    }
  }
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
std::vector<Range> cluster_columns(const Matrix& matrix, int64_t most_rows, int64_t widest_slice,
                                   int64_t most_columns) {
  const int64_t groups = std::min({most_columns / matrix.group_outputs, widest_slice / matrix.group_inputs,
                                   most_rows / (std::ssize(matrix.runs) * matrix.group_inputs)});
  if (groups > 1) return pieces(matrix.columns, groups * matrix.group_outputs);
  std::vector<Range> clusters;
  for (const Range group : pieces(matrix.columns, matrix.group_outputs)) {
    for (const Range part : pieces(group, most_columns)) clusters.push_back(part);
  }
  return clusters;
}

}  // namespace

int64_t Piece::rows() const {
  int64_t count = 0;
  for (const RowRun& run : runs) count += run.channels.size();
  return count;
}

Capacity capacity_of(const Layer& layer, const TileConfig& tile, bool is_engine) {
  const int64_t bits = layer.matrix ? layer.matrix->weight_codes.bits() : 8;
  return {.rows = is_engine && tile.buffer_kib ? std::max<int64_t>(1, *tile.buffer_kib * 512 / tile.cols)
                                               : tile.rows,
          .cols = tile.cols,
          .most_columns = is_engine ? tile.cols : weights_across(tile, bits),
          .is_engine = is_engine};
}

std::vector<Cluster> cut_into_clusters(const Layer& layer, const MappingConfig& mapping,
                                       const Capacity& room) {
  const int64_t most_columns = room.most_columns;
  std::vector<Cluster> clusters;
  for (int64_t head = 0; layer.attention && head < layer.attention->key_heads; ++head) {
    const auto own = [&, heads = layer.attention->group()](int64_t width) {
      return Range{head * heads * width, (head + 1) * heads * width};
    };
    clusters.push_back({own(layer.attention->value_width), {{.channels = own(layer.attention->key_width)}}});
  }
  if (layer.attention) return clusters;
  if (!layer.matrix) {
    for (const Range columns :
         pieces({0, operand_channels(layer.input) + added_lanes(layer.steps)}, most_columns))
      clusters.push_back({columns, {{.block = 0, .index = 0, .channels = columns}}});
    return clusters;
  }
  const Matrix& matrix = *layer.matrix;
  const int64_t taps = std::ssize(matrix.runs);
  const int64_t rows =
      room.is_engine ? room.rows * room.cols / std::min(matrix.group_outputs, most_columns) : room.rows;
  const bool is_dense = room.is_engine || mapping.tiling == Tiling::kDense;
  const int64_t widest_slice = mapping.slice_align ? std::min(room.cols, rows) : room.cols;
  const bool grouped = matrix.group_outputs < matrix.columns.size();
  const std::vector<Range> boxes = box_ranges(layer.input);
  int64_t tiles = 0;
  for (const Range columns : cluster_columns(matrix, rows, is_dense ? rows : room.cols, most_columns)) {
    std::vector<Piece>& cut = clusters.emplace_back(Cluster{columns}).pieces;
    const Range inputs = {columns.begin / matrix.group_outputs * matrix.group_inputs,
                          ceil_div(columns.end, matrix.group_outputs) * matrix.group_inputs};
    const auto require_room = [&](int64_t more) {
      require(tiles + more <= kMaxMeshSide * kMaxMeshSide,
              "layer '{}' alone needs more tiles than the largest mesh has ({}x{}); raise tile.crossbar.rows "
              "or cols",
              layer.operators.front().name, kMaxMeshSide, kMaxMeshSide);
    };
    require_room(taps * inputs.size() / rows);
    if (is_dense) {
      add_dense_block(cut, inputs, taps, rows, mapping.slice_align);
    } else {
      for (const Range box : grouped ? std::vector{inputs} : boxes) {
        for (const Range slice : pieces(box, widest_slice))
          add_block(cut, slice, taps, rows, mapping.slice_align);
      }
    }
    require_room(std::ssize(cut));
    tiles += std::ssize(cut);
  }
  return clusters;
}

}  // namespace tilecast
