// Which input pixels an output pixel reads. Pixels are numbered in raster order, item after item.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ir/pixel_set.hpp"

namespace tilecast {

/// In place of a coordinate or a pixel: the tap falls on padding.
inline constexpr int64_t kPadding = -1;

struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  /// The input counts as having `spread` - 1 padding pixels between neighbours: a transposed convolution.
  int64_t spread = 1;
  /// If not empty, the input coordinate of the first tap for each output one, in place of the rule above.
  std::vector<int32_t> picks;

  static WindowAxis identity(int64_t size);
  /// One output that reads the whole input.
  static WindowAxis whole(int64_t size);
  static WindowAxis picking(int64_t size, std::vector<int32_t> picks);

  int64_t source(int64_t at, int64_t tap) const {
    if (!picks.empty()) return picks[at] != kPadding && picks[at] + tap < input ? picks[at] + tap : kPadding;
    int64_t place = at * stride + tap * dilation - pad_before;
    if (spread > 1) place = place % spread == 0 ? place / spread : kPadding;
    return place >= 0 && place < input ? place : kPadding;
  }
  int64_t span() const { return (kernel - 1) * dilation + 1; }
  /// How many taps an average divides by. Taps beyond the padding never count.
  int64_t counted_taps(int64_t at, bool count_padding) const;
};

struct Window {
  int64_t batch = 1;
  WindowAxis y;
  WindowAxis x;
  /// The planes of a volume, which change more slowly than its rows.
  WindowAxis z;

  /// From one to three axes, the slowest first.
  static Window over(int64_t batch, std::vector<WindowAxis> axes);

  static Window identity(int64_t pixels) { return {1, {}, WindowAxis::identity(pixels)}; }

  std::array<const WindowAxis*, 3> axes() const { return {&z, &y, &x}; }
  bool has_planes() const { return z.input > 1 || z.output > 1 || z.kernel > 1 || z.source(0, 0) != 0; }
  int64_t input_pixels() const { return batch * z.input * y.input * x.input; }
  int64_t output_pixels() const { return batch * z.output * y.output * x.output; }
  int64_t taps() const { return z.kernel * y.kernel * x.kernel; }
  /// An output pixel's plane, row and column.
  std::array<int64_t, 3> place_of(int64_t output_pixel) const {
    const int64_t line = output_pixel / x.output;
    return {line / y.output % z.output, line % y.output, output_pixel % x.output};
  }
  /// The first pixel of the input row, or kPadding, that a line of output pixels has under a row of the
  /// kernel.
  int64_t row_start(int64_t line, int64_t kernel_row) const;
  /// Writes the input pixel, or kPadding, under each tap ((kz * height + ky) * width + kx) of an output
  /// pixel.
  void sources(int64_t output_pixel, int64_t* pixels) const;
};

/// What a stream must hold so that windows can be worked in order.
struct WindowReach {
  /// For each window, how many pixels must have arrived: at least 1, and never falling.
  std::vector<int32_t> needed;
  /// For each window and one more, the first pixel that it or a later window reads.
  std::vector<int32_t> oldest;
  /// For each input pixel, whether any window reads it.
  std::vector<bool> read;
};

/// For a reader of the given taps of the given output pixels.
WindowReach reach_of(const Window& window, const std::vector<int64_t>& taps, const PixelSet& outputs);
/// For a reader of every tap.
WindowReach reach_of(const Window& window, const PixelSet& outputs = {});

}  // namespace tilecast
