#include "mapper/tile_mapper/strips.hpp"

#include <set>

namespace tilecast {
namespace {

/// For a list of pixels that has no rows.
constexpr int64_t kPlainWidth = 64;

bool is_identity(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.spread == 1 && axis.pad_before == 0 &&
         axis.input == axis.output && axis.picks.empty();
}

PixelSet plain(const PixelSet& set) { return set.is_all() ? PixelSet() : set; }

}  // namespace

Strips::Strips(const Window& window, int64_t input_width) {
  if (is_identity(window.x) && is_identity(window.y) && is_identity(window.z)) {
    const int64_t own = window.y.output > 1 && window.x.output > 1 ? window.x.output : kPlainWidth;
    width_ = std::min(input_width > 1 ? input_width : own, window.output_pixels());
    return;
  }
  const bool bands = window.x.output == 1;
  axis_ = bands ? window.y : window.x;
  width_ = bands ? window.y.output : window.x.output;
  scale_ = bands ? window.x.input : 1;
}

PixelSet Strips::windows(int64_t replica, int64_t replicas) const {
  return plain({width_, {width_ * replica / replicas, width_ * (replica + 1) / replicas}});
}

PixelSet Strips::inputs(const PixelSet& windows) const {
  if (!axis_ || windows.is_all()) return windows;
  std::optional<Range> read;
  for (int64_t at = windows.phases.begin; at < windows.phases.end; ++at) {
    for (int64_t tap = 0; tap < axis_->kernel; ++tap) {
      const int64_t place = axis_->source(at, tap);
      if (place != kPadding) read = read.value_or(Range{place, place}).hull({place, place + 1});
    }
  }
  // A strip that lies wholly on padding still needs a pixel, to know that there is a frame.
  const Range strip = read.value_or(Range{0, 1});
  return plain({axis_->input * scale_, {strip.begin * scale_, strip.end * scale_}});
}

std::vector<std::vector<PixelSet>> Strips::input_parts(int64_t replicas) const {
  std::vector<PixelSet> strips;
  std::set<int64_t> edges;
  for (int64_t replica = 0; replica < replicas; ++replica) {
    const PixelSet& strip = strips.emplace_back(inputs(windows(replica, replicas)));
    if (!strip.is_all()) edges.insert({strip.phases.begin, strip.phases.end});
  }
  std::vector<std::vector<PixelSet>> parts;
  for (const PixelSet& strip : strips) {
    std::vector<PixelSet>& own = parts.emplace_back();
    if (strip.is_all()) own = {strip};
    for (auto edge = edges.find(strip.phases.begin); !strip.is_all() && *edge < strip.phases.end; ++edge)
      own.push_back({strip.period, {*edge, *std::next(edge)}});
  }
  return parts;
}

double Strips::input_share(int64_t replicas) const {
  if (replicas == 1) return 1;
  const int64_t own = ceil_div(width_, replicas);
  if (!axis_) return static_cast<double>(own) / static_cast<double>(width_);
  const int64_t span =
      ceil_div((own - 1) * axis_->stride + (axis_->kernel - 1) * axis_->dilation + 1, axis_->spread);
  return std::min(1.0, static_cast<double>(span) / static_cast<double>(axis_->input));
}

std::optional<PixelSet> pixels_to_send(const PixelSet& made, const PixelSet& wanted, int64_t frame_pixels) {
  if (made.is_all()) return wanted;
  if (made.period != wanted.period) return made;
  const PixelSet both{made.period, made.phases.overlap(wanted.phases)};
  return both.phases.empty() || both.below(frame_pixels) == 0 ? std::nullopt : std::optional(both);
}

}  // namespace tilecast
