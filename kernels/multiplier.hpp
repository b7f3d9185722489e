#pragma once

#include <span>
#include <vector>

#include "ir/matrix.hpp"
#include "ir/window.hpp"
#include "kernels/analog.hpp"
#include "kernels/pixels.hpp"
#include "kernels/product.hpp"

namespace tilecast {

/// Multiplies windows of pixels by a Matrix, whose weights it packs once.
class Multiplier {
 public:
  /// The pixels that it will be given start at the first of matrix.channels().
  Multiplier(const Matrix& matrix, Window window, const ProductKernel& kernel = chosen_kernel(),
             const std::optional<AnalogModel>& analog = std::nullopt);

  /// Writes a sum per column for each of `windows`. Pixel 0 of the frame is pixel `frame_start` of `input`.
  void multiply(const PixelRing& input, int64_t frame_start, std::span<const int64_t> windows, int32_t* sums);

  /// With an analog model: the number that window 0 of the next calls has in the whole run, which picks the
  /// noise.
  void count_windows_from(int64_t number) { first_window_ = number; }
  const AnalogCounts& analog_counts() const { return counts_; }

 private:
  /// Consecutive rows that read consecutive channels of one tap.
  struct Piece {
    int64_t tap;
    int64_t channel;
    int64_t count;
  };
  struct Group {
    std::vector<Piece> pieces;
    Range columns;
    int64_t rows;
    /// Absent in a depthwise matrix.
    std::optional<PackedWeights> weights;
    std::optional<AnalogArray> cells;
  };

  void add_group(const Matrix& matrix, Range channels, const std::optional<AnalogModel>& analog);
  void multiply_group(Group& group, std::span<const int64_t> windows, int32_t* sums);
  void multiply_gathered(const PackedWeights& weights, Range columns, int64_t count, int32_t* sums);
  /// Puts the sums that were read in place of the exact ones.
  void take_analog_sums(const AnalogArray& cells, const Group& group, int64_t count, int32_t* sums);
  void multiply_depthwise(int64_t count, int32_t* sums) const;

  Window window_;
  const ProductKernel* kernel_;
  int64_t columns_;
  int64_t first_channel_;
  /// Empty if all are zero.
  std::vector<int32_t> zero_points_;
  std::vector<int8_t> padding_;
  std::vector<Group> groups_;
  /// A depthwise matrix takes its exact sums from these, and has groups only for their cells.
  std::vector<Piece> diagonal_;
  std::vector<int16_t> diagonal_weights_;
  int64_t diagonal_column_ = 0;

  std::vector<int64_t> sources_;
  std::vector<const int8_t*> taps_;
  std::vector<int8_t> gathered_;
  std::vector<int32_t> input_sums_;
  std::vector<int32_t> padded_sums_;
  std::vector<int64_t> analog_sums_;
  int64_t first_window_ = 0;
  AnalogCounts counts_;
};

}  // namespace tilecast
