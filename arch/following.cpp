#include "arch/following.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "arch/cost/components.hpp"
#include "arch/cost/crossbar.hpp"

namespace tilecast {
namespace {

bool follows(const Arch& arch) { return arch.cost_model == CostModel::kScaled; }

int64_t subarrays_down(const TileConfig& tile) { return ceil_div(tile.rows, tile.array.subarray_rows); }

int64_t cell_write_cycles(const Arch& arch, Cell cell) {
  return std::max<int64_t>(1, rounded_up(cell_kind(cell).write_ns * arch.clock_mhz / 1000));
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
void choose_adcs(CrossbarDesign& design, const Arch& arch, double read_us) {
  const TileConfig& tile = arch.tile;
  const bool is_fixed = fixed_read_cycles(arch).has_value();
  design.columns =
      subarrays_down(tile) * tile.cols * weight_slices(8, tile.array.cell_bits, tile.array.sign_pairs);
  design.conversion_mhz =
      static_cast<double>(read_events(tile.array, ReadShape::whole(tile)).conversions) / read_us;
  design.adcs = crossbar_parts(tile).adcs;
  design.adc_mhz = tile.array.adc_mhz;
  if (!follows(arch)) return;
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

bool is_digital(const Arch& arch) { return follows(arch) && arch.tile.compute == Compute::kDigital; }

std::optional<int64_t> fixed_read_cycles(const Arch& arch) {
  const StatedKeys stated = stated_keys(arch.tile);
  if (follows(arch) && !stated.mvm_cycles && (arch.tile.array.adcs || stated.adc_mhz || stated.read_ns))
    return std::nullopt;
  return arch.tile.mvm_cycles;
}

double step_ns(const Arch& arch) {
  return is_digital(arch) && !stated_keys(arch.tile).read_ns ? 1000 / arch.clock_mhz
                                                             : arch.tile.array.read_ns;
}

Cell cell_of(const Arch& arch) {
  const TileConfig& tile = arch.tile;
  if (tile.array.cell) return *tile.array.cell;
  if (is_digital(arch)) return Cell::kSram;
  if (tile.analog.drift_seconds > 0) return Cell::kPcm;
  const bool is_too_fast = follows(arch) && stated_keys(tile).write_cycles &&
                           !arch.costs.is_given(Priced::kCellWritePj) &&
                           tile.write_cycles < least_write_cycles(arch, Cell::kReram);
  return is_too_fast ? Cell::kSram : Cell::kReram;
}

int64_t write_cycles(const Arch& arch) {
  if (!follows(arch) || stated_keys(arch.tile).write_cycles) return arch.tile.write_cycles;
  return cell_write_cycles(arch, cell_of(arch));
}

int64_t least_write_cycles(const Arch& arch, Cell cell) {
  return ceil_div(cell_write_cycles(arch, cell), subarrays_down(arch.tile));
}

CrossbarDesign design_crossbar(const Arch& arch) {
  const TileConfig& tile = arch.tile;
  CrossbarDesign design{.cell = cell_of(arch),
                        .steps = read_steps(tile.array, ReadShape::whole(tile)),
                        .read_ns = step_ns(arch),
                        .write_cycles = write_cycles(arch)};
  // A whole row at once in the cell's own time; fewer drivers if it may take longer, and more if less.
  design.writers = ceil_div(tile.cols * cells_per_weight(tile.array) * cell_write_cycles(arch, design.cell),
                            std::max(design.write_cycles, least_write_cycles(arch, design.cell)));
  const auto steps = static_cast<double>(design.steps);
  const std::optional<int64_t> cycles = fixed_read_cycles(arch);
  const double read_us =
      cycles ? static_cast<double>(*cycles) / arch.clock_mhz : steps * design.read_ns / 1000;
  if (cycles && follows(arch) && !stated_keys(tile).read_ns) design.read_ns = 1000 * read_us / steps;
  if (is_digital(arch)) {
    design.adders = crossbar_adders(tile);
  } else {
    choose_adc_bits(design, tile);
    choose_adcs(design, arch, read_us);
  }
  return design;
}

}  // namespace tilecast
