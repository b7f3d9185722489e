// What keys that are left unset become, given those that are set. Under the flat cost model none follows.
#pragma once

#include "arch/arch.hpp"

namespace tilecast {

StatedKeys stated_keys(const TileConfig& tile);
bool is_digital(TileView view);
/// Absent if a read's time comes from `tile.array`.
std::optional<int64_t> fixed_read_cycles(TileView view);
/// For one step of a read whose time comes from `tile.array`.
double step_ns(TileView view);
Cell cell_of(TileView view);
/// To program one row.
int64_t write_cycles(TileView view);
/// The same if every sub-array has drivers of its own, and they all write at once.
int64_t least_write_cycles(TileView view, Cell cell);

/// What a crossbar must have to be as fast and as exact as the keys say.
struct CrossbarDesign {
  Cell cell = Cell::kReram;
  /// The reads of a sub-array in one product of 8-bit inputs, and the time of each.
  int64_t steps = 0;
  double read_ns = 0;
  int64_t write_cycles = 0;
  /// The drivers that program cells, and the share of a cell's own speed that each must reach.
  int64_t writers = 0;
  double writer_strength = 1;
  /// A digital crossbar has only these.
  int64_t adders = 0;
  int64_t adcs = 0;
  double adc_mhz = 0;
  int64_t adc_bits = 0;
  /// Whether the ADCs round or clip.
  bool is_lossy = false;
  /// The columns of all sub-arrays, and how many conversions a microsecond a full crossbar needs of them.
  int64_t columns = 0;
  double conversion_mhz = 0;
};
CrossbarDesign design_crossbar(TileView view);

}  // namespace tilecast
