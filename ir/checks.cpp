#include "ir/checks.hpp"

#include <array>

#include "support/error.hpp"

namespace tilecast::checks {

void check_pixels(const PixelSet& set, int64_t pixels) {
  require(within(set.period, 1) && is_part(set.phases, {0, set.period}) && set.below(pixels) > 0,
          "a set of pixels is empty");
}

void check_window(const Window& window) {
  for (const WindowAxis* axis : window.axes()) {
    const auto is_pick = [&](int32_t pick) { return within(pick, kPadding, axis->input - 1); };
    require(std::ranges::all_of(std::array{axis->input, axis->output, axis->kernel, axis->stride,
                                           axis->dilation, axis->spread},
                                [](int64_t size) { return within(size, 1); }) &&
                within(axis->pad_before, -kMaxElements) && within(axis->pad_after, 0) &&
                (axis->picks.empty() ||
                 (std::ssize(axis->picks) == axis->output && std::ranges::all_of(axis->picks, is_pick))),
            "a window is out of range");
  }
  require(element_count({window.batch, window.z.input, window.y.input, window.x.input}) > 0,
          "a window is empty");
  element_count({window.batch, window.z.output, window.y.output, window.x.output, window.z.kernel,
                 window.y.kernel, window.x.kernel});
}

}  // namespace tilecast::checks
