#include "ir/window.hpp"

#include <algorithm>
#include <numeric>

namespace tilecast {

WindowAxis WindowAxis::identity(int64_t size) {
  WindowAxis axis;
  axis.input = axis.output = size;
  return axis;
}

WindowAxis WindowAxis::whole(int64_t size) {
  WindowAxis axis;
  axis.input = axis.kernel = size;
  return axis;
}

WindowAxis WindowAxis::picking(int64_t size, std::vector<int32_t> picks) {
  WindowAxis axis;
  axis.input = size;
  axis.output = std::ssize(picks);
  axis.picks = std::move(picks);
  return axis;
}

int64_t WindowAxis::counted_taps(int64_t at, bool count_padding) const {
  const int64_t first = count_padding ? -pad_before : 0;
  const int64_t end = count_padding ? input + pad_after : input;
  int64_t count = 0;
  for (int64_t tap = 0; tap < kernel; ++tap) {
    const int64_t place = at * stride + tap * dilation - pad_before;
    count += place >= first && place < end ? 1 : 0;
  }
  return count;
}

Window Window::over(int64_t batch, std::vector<WindowAxis> axes) {
  axes.insert(axes.begin(), 3 - axes.size(), WindowAxis());
  return {.batch = batch, .y = axes[1], .x = axes[2], .z = axes[0]};
}

int64_t Window::row_start(int64_t line, int64_t kernel_row) const {
  const int64_t plane = line / y.output;
  const int64_t depth = z.source(plane % z.output, kernel_row / y.kernel);
  const int64_t row = y.source(line % y.output, kernel_row % y.kernel);
  return (depth | row) < 0 ? kPadding : ((plane / z.output * z.input + depth) * y.input + row) * x.input;
}

void Window::sources(int64_t output_pixel, int64_t* pixels) const {
  const int64_t line = output_pixel / x.output;
  const int64_t column = output_pixel % x.output;
  // One image is the usual case, and this is called for every window, so it is spared the divisions.
  const bool is_image = batch == 1 && !has_planes();
  // The last row holds the columns until its own turn comes.
  const int64_t width = x.kernel;
  const int64_t rows = z.kernel * y.kernel;
  int64_t* const places = pixels + (rows - 1) * width;
  for (int64_t kx = 0; kx < width; ++kx) places[kx] = x.source(column, kx);
  for (int64_t row = 0; row < rows; ++row, pixels += width) {
    const int64_t start = is_image ? y.source(line, row) * x.input : row_start(line, row);
    for (int64_t kx = 0; kx < width; ++kx)
      pixels[kx] = (start | places[kx]) < 0 ? kPadding : start + places[kx];
  }
}

WindowReach reach_of(const Window& window, const std::vector<int64_t>& taps, const PixelSet& outputs) {
  const auto count = static_cast<size_t>(outputs.below(window.output_pixels()));
  const auto pixels = static_cast<int32_t>(window.input_pixels());
  WindowReach reach{std::vector<int32_t>(count), std::vector<int32_t>(count + 1, pixels),
                    std::vector<bool>(pixels)};
  std::vector<int32_t> columns;
  for (int64_t column = 0; column < window.x.output; ++column) {
    for (const int64_t tap : taps)
      columns.push_back(static_cast<int32_t>(window.x.source(column, tap % window.x.kernel)));
  }
  // For each tap, the first pixel of the row that it reads in the current line of windows.
  std::vector<int32_t> rows(taps.size());
  std::vector<uint8_t> read(pixels);
  int64_t line_start = -window.x.output;
  int32_t needed = 1;
  for (size_t i = 0; i < count; ++i) {
    const int64_t output = outputs.member(static_cast<int64_t>(i));
    if (output - line_start >= window.x.output) {
      const int64_t line = output / window.x.output;
      line_start = line * window.x.output;
      std::ranges::transform(taps, rows.begin(), [&](int64_t tap) {
        return static_cast<int32_t>(window.row_start(line, tap / window.x.kernel));
      });
    }
    const int32_t* column = columns.data() + (output - line_start) * std::ssize(taps);
    uint8_t* const marks = read.data();
    int32_t oldest = pixels;
    for (const int32_t row : rows) {
      const int32_t place = *column++;
      if ((row | place) < 0) continue;
      needed = std::max(needed, row + place + 1);
      oldest = std::min(oldest, row + place);
      marks[row + place] = 1;
    }
    reach.needed[i] = needed;
    reach.oldest[i] = oldest;
  }
  std::copy(read.begin(), read.end(), reach.read.begin());
  for (size_t i = count; i-- > 0;) reach.oldest[i] = std::min(reach.oldest[i], reach.oldest[i + 1]);
  return reach;
}

WindowReach reach_of(const Window& window, const PixelSet& outputs) {
  std::vector<int64_t> taps(window.taps());

  std::iota(taps.begin(), taps.end(), 0);

  return reach_of(window, taps, outputs);
}

}  // namespace tilecast
