#include "ir/matrix.hpp"

#include <algorithm>

namespace tilecast {

int64_t Matrix::rows() const {
  int64_t count = 0;
  for (const RowRun& run : runs) count += run.channels.size();
  return count;
}

Range Matrix::channels() const {
  Range all = runs.front().channels;
  for (const RowRun& run : runs) all = all.hull(run.channels);
  return all;
}

std::vector<int64_t> Matrix::taps() const {
  std::vector<int64_t> result;
  for (const RowRun& run : runs) result.push_back(run.tap);
  std::ranges::sort(result);
  result.erase(std::unique(result.begin(), result.end()), result.end());
  return result;
}

Matrix cut_matrix(const Matrix& whole, std::vector<RowRun> runs, Range columns) {
  Matrix part{
      .runs = std::move(runs),
      .columns = columns,
      .group_inputs = whole.group_inputs,
      .group_outputs = whole.group_outputs,
      .zero_points = {whole.zero_points.begin() + columns.begin, whole.zero_points.begin() + columns.end},
      .padding = whole.padding,
      .weight_codes = whole.weight_codes,
      .input_codes = whole.input_codes};
  part.weights = Tensor(DType::kInt8, {part.rows(), part.row_width()});
  const int64_t channels = whole.runs.front().channels.size();
  auto* to = part.weights.writable<int8_t>();
  for (const RowRun& run : part.runs) {
    for (int64_t channel = run.channels.begin; channel < run.channels.end; ++channel) {
      const int8_t* row = whole.weights.data<int8_t>() + (run.tap * channels + channel) * whole.row_width();
      to = std::copy_n(row + columns.begin % whole.group_outputs, part.row_width(), to);
    }
  }
  return part;
}

}  // namespace tilecast
