// A crossbar's time and events, from what it is made of. docs/costs.md gives the formulas.
#pragma once

#include "arch/arch.hpp"
#include "ir/matrix.hpp"

namespace tilecast {

/// The weights that one window meets. In a grouped layer a row reaches only `row_width` of the columns.
struct ReadShape {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_width = 0;
  int64_t weight_bits = 8;
  int64_t input_bits = 8;

  /// A matrix engine multiplies them, and not a crossbar.
  bool is_on_engine = false;

  int64_t weights() const { return rows * row_width; }
  int64_t stored_bytes() const { return rows * ceil_div(row_width * weight_bits, 8); }

  static ReadShape of(const Matrix& matrix, bool is_on_engine = false) {
    return {.rows = matrix.rows(),
            .columns = matrix.columns.size(),
            .row_width = matrix.row_width(),
            .weight_bits = matrix.weight_codes.bits(),
            .input_bits = matrix.input_codes.bits(),
            .is_on_engine = is_on_engine};
  }
  static ReadShape whole(const TileConfig& tile) { return {tile.rows, tile.cols, tile.cols}; }
};

struct ReadEvents {
  int64_t cell_reads = 0;
  int64_t row_drives = 0;
  int64_t conversions = 0;
};

struct CrossbarParts {
  int64_t cells = 0;
  int64_t dacs = 0;
  int64_t adcs = 0;
};

int64_t cells_per_weight(const ArrayConfig& array, int64_t weight_bits = 8);
/// `tile.crossbar.cols` counts 8-bit weights. These are how many weights of `weight_bits` a row holds, and
/// how many of its columns that many such `weights` take.
int64_t weights_across(const TileConfig& tile, int64_t weight_bits);
int64_t columns_taken(const ArrayConfig& array, int64_t weights, int64_t weight_bits);
CrossbarParts crossbar_parts(const TileConfig& tile);
/// For one window.
ReadEvents read_events(const ArrayConfig& array, ReadShape shape);
/// How often its sub-arrays are read, one time after another, for `copies` windows.
int64_t read_steps(const ArrayConfig& array, ReadShape shape, int64_t copies = 1);
/// Of a digital crossbar: the full adders that it has, and how many work on one window.
int64_t crossbar_adders(const TileConfig& tile);
int64_t read_additions(const TileConfig& tile, ReadShape shape);
/// For one read of `copies` of the shape, which lie along the diagonal.
int64_t read_cycles(TileView view, ReadShape shape, int64_t copies = 1);

}  // namespace tilecast
