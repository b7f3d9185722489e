#include "program/model/sum_bounds.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace tilecast {
namespace {

/// For each column, all that its rows can add, and all that they can take away.
struct Reach {
  int64_t up = 0;
  int64_t down = 0;
};

void add_rows(std::vector<Reach>& columns, const Matrix& matrix) {
  columns.resize(std::max(std::ssize(columns), matrix.columns.size()));
  const auto* weight = matrix.weights.data<int8_t>();
  const int64_t width = matrix.row_width();
  for (const RowRun& run : matrix.runs) {
    for (int64_t channel = run.channels.begin; channel < run.channels.end; ++channel) {
      const int64_t first = matrix.columns_of(channel).begin - matrix.columns.begin;
      for (int64_t column = first; column < first + width; ++column) {
        const int64_t factor = *weight++ - matrix.zero_points[column];
        const int64_t by_low = factor * matrix.input_codes.low;
        const int64_t by_high = factor * matrix.input_codes.high;
        columns[column].up += std::max({int64_t{0}, by_low, by_high});
        columns[column].down -= std::min({int64_t{0}, by_low, by_high});
      }
    }
  }
}

}  // namespace

IdVector<LayerId, int64_t> safe_sum_bits(const Program& program) {
  std::map<std::pair<LayerId, int64_t>, std::vector<Reach>> clusters;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      if (unit.matrix && unit.key.replica == 0)
        add_rows(clusters[{unit.key.layer, unit.key.cluster}], *unit.matrix);
    }
  }
  IdVector<LayerId, int64_t> bits(program.layers.size());
  for (const auto& [cluster, columns] : clusters) {
    for (const Reach& reach : columns) {
      const auto magnitude = static_cast<uint64_t>(std::max(reach.up, reach.down - 1));
      bits[cluster.first] = std::max<int64_t>(bits[cluster.first], std::bit_width(magnitude) + 1);
    }
  }
  return bits;
}

}  // namespace tilecast
