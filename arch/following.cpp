#include "arch/following.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "arch/cost/components.hpp"
#include "arch/cost/crossbar.hpp"

namespace tilecast {
namespace {

bool follows(TileView view) { return view.chip.cost_model == CostModel::kScaled; }

int64_t subarrays_down(const TileConfig& tile) { return ceil_div(tile.rows, tile.array.subarray_rows); }

int64_t cell_write_cycles(TileView view, Cell cell) {
  return std::max<int64_t>(1, rounded_up(cell_kind(cell).write_ns * view.chip.clock_mhz / 1000));
}

/// The bits that tell apart all currents of that many rows, up to `range` of the greatest.
int64_t lossless_bits(const ArrayConfig& array, int64_t rows, double range) {
  const int64_t levels = rows * ((1 << array.dac_bits) - 1) * ((1 << array.cell_bits) - 1);
  const auto kept = std::max<uint64_t>(1, static_cast<uint64_t>(range * static_cast<double>(levels) + 1e-9));
  return static_cast<int64_t>(std::bit_width(kept)) + (array.sign_pairs ? 1 : 0);
}

void choose_adc_bits(CrossbarDesign& design, const TileConfig& tile) {
  const ArrayConfig& array = tile.array;
  // The range is of a whole sub-array's current, even where the crossbar has fewer rows than that.
  const int64_t active = std::min(array.subarray_rows, array.active_rows.value_or(array.subarray_rows));
  const int64_t in_range = lossless_bits(array, active, tile.analog.adc_range);
  design.adc_bits = tile.analog.adc_bits.value_or(std::min(in_range, lossless_bits(array, tile.rows, 1)));
  design.is_lossy = tile.analog.adc_range < 1 || tile.analog.adc_bits.value_or(in_range) < in_range;
}

/// `read_us` is the time that the conversions of a full crossbar may take.
void choose_adcs(CrossbarDesign& design, TileView view, double read_us) {
  const TileConfig& tile = view.tile;
  const bool is_fixed = fixed_read_cycles(view).has_value();
  design.columns =
      subarrays_down(tile) * tile.cols * weight_slices(8, tile.array.cell_bits, tile.array.sign_pairs);
  design.conversion_mhz =
      static_cast<double>(read_events(tile.array, ReadShape::whole(tile)).conversions) / read_us;
  design.adcs = crossbar_parts(tile).adcs;
  design.adc_mhz = tile.array.adc_mhz;
  if (!follows(view)) return;
  if (is_fixed && !tile.array.adcs)
    design.adcs =
        rounded_up(std::min(static_cast<double>(design.columns), design.conversion_mhz / design.adc_mhz));
  const double needed = design.conversion_mhz / static_cast<double>(design.adcs);
  if (!stated_keys(tile).adc_mhz) design.adc_mhz = is_fixed ? needed : std::min(needed, design.adc_mhz);
}

}  // namespace

StatedKeys stated_keys(const TileConfig& tile) {
  const TileConfig usual;
  return {.mvm_cycles = tile.stated.mvm_cycles || tile.mvm_cycles != usual.mvm_cycles,
          .write_cycles = tile.stated.write_cycles || tile.write_cycles != usual.write_cycles,
          .adc_mhz = tile.stated.adc_mhz || tile.array.adc_mhz != usual.array.adc_mhz,
          .read_ns = tile.stated.read_ns || tile.array.read_ns != usual.array.read_ns};
}

bool is_digital(TileView view) { return follows(view) && view.tile.compute == Compute::kDigital; }

std::optional<int64_t> fixed_read_cycles(TileView view) {
  const StatedKeys stated = stated_keys(view.tile);
  if (follows(view) && !stated.mvm_cycles && (view.tile.array.adcs || stated.adc_mhz || stated.read_ns))
    return std::nullopt;
  return view.tile.mvm_cycles;
}

double step_ns(TileView view) {
  return is_digital(view) && !stated_keys(view.tile).read_ns ? 1000 / view.chip.clock_mhz
                                                             : view.tile.array.read_ns;
}

Cell cell_of(TileView view) {
  const TileConfig& tile = view.tile;
  if (tile.array.cell) return *tile.array.cell;
  if (is_digital(view)) return Cell::kSram;
  if (tile.analog.drift_seconds > 0) return Cell::kPcm;
  const bool is_too_fast = follows(view) && stated_keys(tile).write_cycles &&
                           !view.chip.costs.is_given(Priced::kCellWritePj) &&
                           tile.write_cycles < least_write_cycles(view, Cell::kReram);
  return is_too_fast ? Cell::kSram : Cell::kReram;
}

int64_t write_cycles(TileView view) {
  if (!follows(view) || stated_keys(view.tile).write_cycles) return view.tile.write_cycles;
  return cell_write_cycles(view, cell_of(view));
}

int64_t least_write_cycles(TileView view, Cell cell) {
  return ceil_div(cell_write_cycles(view, cell), subarrays_down(view.tile));
}

CrossbarDesign design_crossbar(TileView view) {
  const TileConfig& tile = view.tile;
  if (!tile.has_crossbar()) return {};
  CrossbarDesign design{.cell = cell_of(view),
                        .steps = read_steps(tile.array, ReadShape::whole(tile)),
                        .read_ns = step_ns(view),
                        .write_cycles = write_cycles(view)};
  // A whole row at once in the cell's own time; fewer drivers if it may take longer, and more if less.
  const double writers =
      static_cast<double>(tile.cols * cells_per_weight(tile.array) * cell_write_cycles(view, design.cell)) /
      static_cast<double>(std::max(design.write_cycles, least_write_cycles(view, design.cell)));
  design.writers = std::max<int64_t>(1, rounded_up(writers));
  design.writer_strength = writers / static_cast<double>(design.writers);
  const auto steps = static_cast<double>(design.steps);
  const std::optional<int64_t> cycles = fixed_read_cycles(view);
  const double read_us =
      cycles ? static_cast<double>(*cycles) / view.chip.clock_mhz : steps * design.read_ns / 1000;
  if (cycles && follows(view) && !stated_keys(tile).read_ns) design.read_ns = 1000 * read_us / steps;
  if (is_digital(view)) {
    design.adders = crossbar_adders(tile);
  } else {
    choose_adc_bits(design, tile);
    choose_adcs(design, view, read_us);
  }
  return design;
}

}  // namespace tilecast
