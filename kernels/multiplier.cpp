#include "kernels/multiplier.hpp"

#include <algorithm>
#include <numeric>

namespace tilecast {
namespace {

/// memcpy, without the call for the few bytes of an image's pixel.
int8_t* append(int8_t* to, const int8_t* from, int64_t count) {
  if (count > 4) return std::copy_n(from, count, to);
  to[0] = from[0];
  to[count / 2] = from[count / 2];
  to[(count - 1) / 2] = from[(count - 1) / 2];
  to[count - 1] = from[count - 1];
  return to + count;
}

}  // namespace

Multiplier::Multiplier(const Matrix& matrix, Window window, const ProductKernel& kernel,
                       const std::optional<AnalogModel>& analog)
    : window_(std::move(window)),
      kernel_(&kernel),
      columns_(matrix.columns.size()),
      first_channel_(matrix.channels().begin),
      padding_(matrix.channels().size(), static_cast<int8_t>(matrix.padding)),
      sources_(window_.taps()) {
  if (matrix.group_inputs == 1 && matrix.group_outputs == 1) {
    diagonal_column_ = first_channel_ - matrix.columns.begin;
    const auto* weight = matrix.weights.data<int8_t>();
    for (const RowRun& run : matrix.runs) {
      diagonal_.push_back({run.tap, run.channels.begin - first_channel_, run.channels.size()});
      for (int64_t channel = run.channels.begin; channel < run.channels.end; ++channel) {
        diagonal_weights_.push_back(
            static_cast<int16_t>(*weight++ - matrix.zero_points[channel - matrix.columns.begin]));
      }
    }
    if (!analog) return;
  }
  if (std::ranges::any_of(matrix.zero_points, [](int32_t zero) { return zero != 0; }))
    zero_points_ = matrix.zero_points;
  const Range all = matrix.channels();
  for (const Range group :
       pieces({all.begin / matrix.group_inputs * matrix.group_inputs, all.end}, matrix.group_inputs)) {
    add_group(matrix, group, analog);
  }
}

void Multiplier::add_group(const Matrix& matrix, Range channels, const std::optional<AnalogModel>& analog) {
  std::vector<Piece> found;
  std::vector<const int8_t*> rows;
  const auto* run_weights = matrix.weights.data<int8_t>();
  for (const RowRun& run : matrix.runs) {
    const Range part = run.channels.overlap(channels);
    if (!part.empty()) found.push_back({run.tap, part.begin - first_channel_, part.size()});
    for (int64_t channel = part.begin; channel < part.end; ++channel) {
      rows.push_back(run_weights + (channel - run.channels.begin) * matrix.row_width());
    }
    run_weights += run.channels.size() * matrix.row_width();
  }
  if (rows.empty()) return;
  const Range columns = matrix.columns_of(channels.begin);
  groups_.push_back({.pieces = std::move(found),
                     .columns = {columns.begin - matrix.columns.begin, columns.end - matrix.columns.begin},
                     .rows = std::ssize(rows)});
  if (diagonal_.empty()) groups_.back().weights.emplace(rows, columns.size());
  if (!analog) return;
  AnalogModel own = *analog;
  own.random = analog->random.branch(channels.begin);
  groups_.back().cells.emplace(rows, columns.size(), matrix.weight_codes, matrix.input_codes, own, *kernel_);
}

void Multiplier::multiply(const PixelRing& input, int64_t frame_start, std::span<const int64_t> windows,
                          int32_t* sums) {
  const int64_t count = std::ssize(windows);
  taps_.resize(count * sources_.size());
  const int8_t** tap = taps_.data();
  for (const int64_t window : windows) {
    window_.sources(window, sources_.data());
    for (const int64_t pixel : sources_) {
      *tap++ = pixel == kPadding ? padding_.data()
                                 : reinterpret_cast<const int8_t*>(input.at(frame_start + pixel));
    }
  }
  const bool is_depthwise = !diagonal_.empty();
  if (is_depthwise || groups_.size() != 1 || groups_[0].columns.size() != columns_)
    std::fill_n(sums, count * columns_, 0);
  if (is_depthwise) multiply_depthwise(count, sums);
  for (Group& group : groups_) multiply_group(group, windows, sums);
}

void Multiplier::multiply_group(Group& group, std::span<const int64_t> windows, int32_t* sums) {
  const int64_t count = std::ssize(windows);
  const int64_t rows = group.weights ? group.weights->padded_rows() : group.rows;
  gathered_.resize(std::max(std::ssize(gathered_), count * rows));
  input_sums_.resize(count);
  const auto columns = static_cast<size_t>(group.columns.size());
  if (group.cells) analog_sums_.resize(count * columns);
  for (int64_t window = 0; window < count; ++window) {
    int8_t* const start = gathered_.data() + window * rows;
    const int8_t* const* taps = taps_.data() + window * window_.taps();
    int8_t* end = start;
    for (const Piece piece : group.pieces) end = append(end, taps[piece.tap] + piece.channel, piece.count);
    if (!zero_points_.empty()) input_sums_[window] = std::accumulate(start, end, 0);
    if (group.cells)
      group.cells->multiply(start, first_window_ + windows[window],
                            {&analog_sums_[window * columns], columns}, counts_);
  }
  if (group.weights) multiply_gathered(*group.weights, group.columns, count, sums);
  if (group.cells) take_analog_sums(*group.cells, group, count, sums);
}

void Multiplier::multiply_gathered(const PackedWeights& weights, Range columns, int64_t count,
                                   int32_t* sums) {
  const int64_t width = weights.padded_columns();
  const bool in_place = width == columns_ && columns.size() == columns_;
  if (!in_place) padded_sums_.resize(std::max(std::ssize(padded_sums_), count * width));
  kernel_->multiply(weights, gathered_.data(), count, in_place ? sums : padded_sums_.data());
  for (int64_t window = 0; window < count; ++window) {
    int32_t* row = sums + window * columns_;
    if (!in_place) std::copy_n(padded_sums_.data() + window * width, columns.size(), row + columns.begin);
    if (zero_points_.empty()) continue;
    for (int64_t column = columns.begin; column < columns.end; ++column) {
      row[column] = static_cast<int32_t>(row[column] - int64_t{zero_points_[column]} * input_sums_[window]);
    }
  }
}

void Multiplier::take_analog_sums(const AnalogArray& cells, const Group& group, int64_t count,
                                  int32_t* sums) {
  const int64_t* read = analog_sums_.data();
  for (int64_t window = 0; window < count; ++window) {
    for (int64_t column = group.columns.begin; column < group.columns.end; ++column) {
      int32_t& sum = sums[window * columns_ + column];
      const int64_t zero = zero_points_.empty() ? 0 : zero_points_[column];
      const int64_t analog = std::clamp<int64_t>(*read++ - zero * input_sums_[window], -(1 << 30), 1 << 30);
      const int64_t weights = cells.column_sum(column - group.columns.begin) - zero * group.rows;
      const auto signal = static_cast<double>(sum - padding_[0] * weights);
      const auto error = static_cast<double>(analog - sum);
      counts_.signal += signal * signal;
      counts_.error += error * error;
      sum = static_cast<int32_t>(analog);
    }
  }
}

void Multiplier::multiply_depthwise(int64_t count, int32_t* sums) const {
  for (int64_t window = 0; window < count; ++window) {
    const int8_t* const* taps = taps_.data() + window * window_.taps();
    const int16_t* weights = diagonal_weights_.data();
    for (const Piece& piece : diagonal_) {
      lanes::add_products(sums + window * columns_ + diagonal_column_ + piece.channel,
                          taps[piece.tap] + piece.channel, weights, piece.count);
      weights += piece.count;
    }
  }
}

}  // namespace tilecast
