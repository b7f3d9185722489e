// What time and wires do to cells' conductances, which are shares of the greatest. docs/analog.md has the
// models.
#pragma once

#include <span>

#include "support/random.hpp"

namespace tilecast {

/// The share of its conductance that a phase-change cell, programmed to `target`, keeps after that long.
double drift_factor(double target, double seconds, Random& random);

struct ArrayWires {
  /// Of the wire from one cell to the next, beside that of a cell at its greatest conductance.
  double resistance = 0;
  /// Rows that are not read, and that lie between these and the ADCs.
  int64_t idle_rows = 0;
};

/// Replaces each conductance by what the column's ADC sees of it. Rows are driven from before their first
/// column, and columns are read after their last row.
void pass_through_wires(std::span<double> cells, int64_t columns, ArrayWires wires);

}  // namespace tilecast
