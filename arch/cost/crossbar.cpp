#include "arch/cost/crossbar.hpp"

#include "arch/cost/components.hpp"
#include "arch/following.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

constexpr int64_t kMostReadCycles = 1'000'000;

int64_t slices(const ArrayConfig& array, int64_t weight_bits) {
  return weight_slices(weight_bits, array.cell_bits, array.sign_pairs);
}

int64_t input_steps(const ArrayConfig& array, int64_t input_bits) {
  return ceil_div(input_bits, array.dac_bits);
}

int64_t subarrays_across(const ArrayConfig& array, int64_t cells) {
  return ceil_div(cells, array.subarray_cols);
}

/// How many goes one sub-array needs for its share of `rows`.
int64_t phases(const ArrayConfig& array, int64_t rows) {
  return ceil_div(std::min(rows, array.subarray_rows), array.active_rows.value_or(array.subarray_rows));
}

}  // namespace

int64_t cells_per_weight(const ArrayConfig& array, int64_t weight_bits) {
  return slices(array, weight_bits) * (array.sign_pairs ? 2 : 1);
}

int64_t weights_across(const TileConfig& tile, int64_t weight_bits) {
  return tile.cols * cells_per_weight(tile.array) / cells_per_weight(tile.array, weight_bits);
}

int64_t columns_taken(const ArrayConfig& array, int64_t weights, int64_t weight_bits) {
  return ceil_div(weights * cells_per_weight(array, weight_bits), cells_per_weight(array));
}

CrossbarParts crossbar_parts(const TileConfig& tile) {
  if (!tile.has_crossbar()) return {};
  const int64_t across = subarrays_across(tile.array, tile.cols * cells_per_weight(tile.array));
  return {tile.rows * tile.cols * cells_per_weight(tile.array), tile.rows * across,
          tile.array.adcs.value_or(across * ceil_div(tile.rows, tile.array.subarray_rows))};
}

ReadEvents read_events(const ArrayConfig& array, ReadShape shape) {
  const int64_t column_rows = ceil_div(shape.rows * shape.row_width, shape.columns);
  const int64_t goes = column_rows / array.subarray_rows * phases(array, array.subarray_rows) +
                       phases(array, column_rows % array.subarray_rows);
  const int64_t steps = input_steps(array, shape.input_bits);
  const int64_t row_cells = shape.row_width * cells_per_weight(array, shape.weight_bits);
  return {steps * shape.rows * row_cells, steps * shape.rows * subarrays_across(array, row_cells),
          steps * goes * shape.columns * slices(array, shape.weight_bits)};
}

int64_t read_steps(const ArrayConfig& array, ReadShape shape, int64_t copies) {
  return input_steps(array, shape.input_bits) * phases(array, shape.rows * copies);
}

// Each column has a tree for each bit of an input that is applied at once, and an accumulator.
int64_t crossbar_adders(const TileConfig& tile) {
  const int64_t rows = ceil_div(tile.rows, phases(tile.array, tile.rows));
  return tile.cols * (tile.array.dac_bits * tree_adders(rows, 8) + tile.sum_bits);
}

int64_t read_additions(const TileConfig& tile, ReadShape shape) {
  const int64_t column_rows = ceil_div(shape.rows * shape.row_width, shape.columns);
  const int64_t goes = phases(tile.array, column_rows);
  return shape.columns * goes * input_steps(tile.array, shape.input_bits) *
         (tile.array.dac_bits * tree_adders(ceil_div(column_rows, goes), shape.weight_bits) + tile.sum_bits);
}

int64_t read_cycles(TileView view, ReadShape shape, int64_t copies) {
  if (shape.is_on_engine) return ceil_div(shape.weights(), view.tile.matrix_macs);
  const ArrayConfig& array = view.tile.array;
  if (const auto fixed = fixed_read_cycles(view))
    return ceil_div(*fixed * input_steps(array, shape.input_bits), input_steps(array, 8));
  const double reading_us = static_cast<double>(read_steps(array, shape, copies)) * step_ns(view) / 1000;
  const int64_t conversions = is_digital(view) ? 0 : read_events(array, shape).conversions * copies;
  const double converting_us = static_cast<double>(conversions) /
                               (static_cast<double>(crossbar_parts(view.tile).adcs) * array.adc_mhz);
  const int64_t cycles =
      std::max<int64_t>(1, rounded_up(std::max(reading_us, converting_us) * view.chip.clock_mhz));
  require(cycles <= kMostReadCycles,
          "tile.array makes one product take {} cycles, more than {}; add ADCs, or speed them up", cycles,
          kMostReadCycles);
  return cycles;
}

}  // namespace tilecast
