#pragma once

#include <cstdint>
#include <vector>

#include "ir/quantization.hpp"
#include "support/basics.hpp"

namespace tilecast {

/// Consecutive weight rows: one kernel position, and a range of the layer's input channels.
struct RowRun {
  int64_t tap = 0;
  Range channels;
};

/// A layer's weights, or the rectangle of them that one crossbar holds. Channels count from the layer's
/// first. Column j sums input * (weight - zero_points[j]) over the rows of its group.
struct Matrix {
  std::vector<RowRun> runs;
  Range columns;
  /// Channels in each group. An ungrouped layer is one group.
  int64_t group_inputs = 1;
  int64_t group_outputs = 1;
  /// int8, rows x row_width(): each row holds only its own group's columns.
  Tensor weights;
  /// One for each column.
  std::vector<int32_t> zero_points;
  /// What the input holds where a tap falls on padding: its zero point.
  int32_t padding = 0;
  /// These decide how many cells hold a weight, and in how many steps an input is applied.
  CodeRange weight_codes;
  CodeRange input_codes;

  int64_t rows() const;
  int64_t row_width() const { return std::min(group_outputs, columns.size()); }
  /// The columns that the rows of an input channel reach.
  Range columns_of(int64_t channel) const {
    const int64_t first = channel / group_inputs * group_outputs;
    return columns.overlap({first, first + group_outputs});
  }
  /// The smallest range of input channels that covers every run.
  Range channels() const;
  /// The kernel positions in use, rising.
  std::vector<int64_t> taps() const;
};

/// The parts into which cells of `cell_bits` cut a weight. A sign pair holds the sign itself, and its two
/// currents are subtracted before they are converted.
inline int64_t weight_slices(int64_t weight_bits, int64_t cell_bits, bool sign_pairs) {
  return ceil_div(weight_bits - (sign_pairs && weight_bits > 1 ? 1 : 0), cell_bits);
}

/// The code that a weight's cells hold as all zeros.
inline int32_t weight_base(CodeRange codes, bool sign_pairs) {
  return codes.low + (sign_pairs ? (codes.high - codes.low + 1) / 2 : 0);
}
/// One slice of the magnitude of a weight less that base. With sign pairs, the most negative weight's has one
/// bit more than the rest, which the top slice takes.
inline int32_t slice_level(int32_t magnitude, int64_t slice, int64_t slices, int64_t cell_bits) {
  const int32_t level = magnitude >> (slice * cell_bits);
  return slice + 1 < slices ? level & ((1 << cell_bits) - 1) : level;
}

/// Part of a whole layer's matrix, whose runs are each tap in turn with all its channels.
/// `columns` is whole groups, or lies within one.
Matrix cut_matrix(const Matrix& whole, std::vector<RowRun> runs, Range columns);

}  // namespace tilecast
