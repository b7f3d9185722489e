#include "kernels/cell_physics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace tilecast {
namespace {

/// A wire that is held at a voltage at its start, with a rung to each of its cells.
struct Ladder {
  int64_t first;
  int64_t stride;
  int64_t rungs;
  /// Of the piece before the first rung, and of each later one.
  double first_resistance;
  double resistance;

  /// Finds its `own` voltage at each cell, from that of the `other` wire there.
  void solve(std::span<const double> cells, double held, const std::vector<double>& other,
             std::vector<double>& own, std::vector<double>& shares) const {
    shares.resize(rungs);
    // All that lies beyond a rung acts as one conductance beside one source of current.
    double load = 0;
    double current = 0;
    for (int64_t rung = rungs - 1; rung >= 0; --rung) {
      const int64_t cell = first + rung * stride;
      const double before = rung == 0 ? first_resistance : resistance;
      shares[rung] = 1 / (1 + before * (load + cells[cell]));
      load = (load + cells[cell]) * shares[rung];
      current = (current + cells[cell] * other[cell]) * shares[rung];
      own[cell] = before * current;
    }
    for (int64_t rung = 0; rung < rungs; ++rung) held = own[first + rung * stride] += held * shares[rung];
  }
};

class WiredArray {
 public:
  WiredArray(std::span<const double> cells, int64_t columns, ArrayWires wires) : cells_(cells) {
    const int64_t rows = std::ssize(cells) / columns;
    for (int64_t row = 0; row < rows; ++row)
      rows_.push_back({row * columns, 1, columns, wires.resistance, wires.resistance});
    for (int64_t column = 0; column < columns; ++column)
      columns_.push_back({(rows - 1) * columns + column, -columns, rows,
                          wires.resistance * static_cast<double>(1 + wires.idle_rows), wires.resistance});
  }

  /// What each cell passes from its own row to its own column, with every other wire at ground.
  std::vector<double> direct() const {
    const std::vector<double> ground(cells_.size());
    std::vector<double> currents = voltages(rows_, 1, ground);
    // By reciprocity, the share of a cell's current that reaches the ADC.
    const std::vector<double> reaching = voltages(columns_, 1, ground);
    for (size_t cell = 0; cell < cells_.size(); ++cell) currents[cell] *= cells_[cell] * reaching[cell];
    return currents;
  }

  /// Each cell's current with all rows driven, from solving rows and columns in turn until they agree.
  std::vector<double> all_driven() const {
    constexpr int kMostRounds = 1000;
    std::vector<double> below(cells_.size());
    std::vector<double> currents(cells_.size());
    double last = 0;
    for (int round = 0; round < kMostRounds; ++round) {
      const std::vector<double> above = voltages(rows_, 1, below);
      below = voltages(columns_, 0, above);
      for (size_t cell = 0; cell < cells_.size(); ++cell)
        currents[cell] = cells_[cell] * (above[cell] - below[cell]);
      const double total = std::accumulate(currents.begin(), currents.end(), 0.0);
      if (std::abs(total - std::exchange(last, total)) <= 1e-5 * total) break;
    }
    return currents;
  }

 private:
  std::vector<double> voltages(const std::vector<Ladder>& ladders, double held,
                               const std::vector<double>& other) const {
    std::vector<double> own(cells_.size());
    std::vector<double> shares;
    for (const Ladder& ladder : ladders) ladder.solve(cells_, held, other, own, shares);
    return own;
  }

  std::span<const double> cells_;
  std::vector<Ladder> rows_;
  std::vector<Ladder> columns_;
};

}  // namespace

double drift_factor(double target, double seconds, Random& random) {
  // IBM's fit to a million cells, as aihwkit's PCMLikeNoiseModel has it. Drift counts from the first read.
  constexpr double kFirstReadSeconds = 20;
  const double depth = -std::log(std::max(target, 1e-7));
  const double mean = std::clamp(0.0244 + 0.0155 * depth, 0.049, 0.1);
  const double deviation = std::clamp(0.0125 * depth - 0.0059, 0.008, 0.045);
  return std::pow(1 + seconds / kFirstReadSeconds, -std::abs(mean + deviation * random.normal()));
}

// Current that sneaks through three cells or more is spread smoothly over the array. So its sum over each row
// and each column, which one solution of the whole circuit gives, says nearly how much goes from any row to
// any column.
void pass_through_wires(std::span<double> cells, int64_t columns, ArrayWires wires) {
  const WiredArray array(cells, columns, wires);
  const std::vector<double> direct = array.direct();
  const std::vector<double> whole = array.all_driven();
  std::vector<double> from_row(cells.size() / columns);
  std::vector<double> to_column(columns);
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    from_row[cell / columns] += whole[cell] - direct[cell];
    to_column[cell % columns] += whole[cell] - direct[cell];
  }
  const double sneaking = std::accumulate(from_row.begin(), from_row.end(), 0.0);
  for (size_t cell = 0; cell < cells.size(); ++cell)
    cells[cell] = direct[cell] +
                  (sneaking > 1e-6 ? from_row[cell / columns] * to_column[cell % columns] / sneaking : 0);
}

}  // namespace tilecast
