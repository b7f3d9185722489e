// The views that flows alone cannot bring, but pick steps can.
#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "mapper/graph_shaper/view.hpp"

namespace tilecast {
namespace {

/// Each copy is a layer. More than these is a transposition, which is better left to the host.
constexpr size_t kMostStreams = 16;
constexpr size_t kMostCopies = 64;

/// The pixels that have a pick, if they are one run in each period.
std::optional<PixelSet> pixels_of(const std::vector<int32_t>& picks) {
  const auto is_own = [](int32_t pick) { return pick != kPadding; };
  const auto begin = std::ranges::find_if(picks, is_own);
  const auto end = std::find_if_not(begin, picks.end(), is_own);
  const auto next = std::find_if(end, picks.end(), is_own);
  const PixelSet set{next == picks.end() ? std::ssize(picks) : next - begin,
                     {begin - picks.begin(), end - picks.begin()}};
  for (int64_t pixel = 0; pixel < std::ssize(picks); ++pixel) {
    if (set.has(pixel) != is_own(picks[pixel])) return std::nullopt;
  }
  if (set.phases.end > set.period || std::ssize(picks) % set.period != 0) return std::nullopt;
  return set.is_all() ? PixelSet() : set;
}

/// By rows and columns if it can be, so that replicas may share it, and those after it, by strips.
Window picking_window(const std::vector<int32_t>& picks, int64_t width, int64_t input_pixels,
                      int64_t input_width) {
  std::vector<int32_t> rows(picks.size() / width, kPadding);
  std::vector<int32_t> columns(width, kPadding);
  for (int64_t pixel = 0; pixel < std::ssize(picks); ++pixel) {
    if (picks[pixel] == kPadding) continue;
    const auto agrees = [](int32_t& known, int64_t place) {
      return (known == kPadding ? known = static_cast<int32_t>(place) : known) == place;
    };
    if (!agrees(rows[pixel / width], picks[pixel] / input_width) ||
        !agrees(columns[pixel % width], picks[pixel] % input_width))
      return Window::over(1, {WindowAxis::picking(input_pixels, picks)});
  }
  return Window::over(
      1, {WindowAxis::picking(input_pixels / input_width, rows), WindowAxis::picking(input_width, columns)});
}

void add_channel(Operand& operand, const Box& one) {
  const bool goes_on = !operand.empty() && operand.back().stream == one.stream &&
                       operand.back().table == one.table && operand.back().channels.end == one.channels.begin;
  if (!goes_on) operand.push_back(one);
  operand.back().channels.end = one.channels.end;
}

}  // namespace

std::optional<PixelCopy> View::copy_from(size_t source, const std::vector<int32_t>& places,
                                         int64_t width) const {
  const Source& from = sources_[source];
  std::vector<int32_t> picks(places.size(), kPadding);
  int32_t latest = 0;
  for (size_t pixel = 0; pixel < places.size(); ++pixel) {
    if (source_of(places[pixel]) != source) continue;
    picks[pixel] = static_cast<int32_t>((places[pixel] - from.base) / from.channels);
    if (std::exchange(latest, picks[pixel]) > picks[pixel]) return std::nullopt;
  }
  const std::optional<PixelSet> pixels = pixels_of(picks);
  if (!pixels) return std::nullopt;
  return PixelCopy{.pick = {.kind = PoolKind::kPick,
                            .window = picking_window(picks, width, from.pixels, from.width),
                            .outputs = *pixels},
                   .mover = from.mover.value_or(mover_)};
}

std::optional<Gathering> View::gather(const Tensor& numbers, int64_t width) const {
  if (numbers.count() == 0) return std::nullopt;
  Gathering made{.pixels = numbers.shape()[1]};
  // Channels that come from the same pixels share a new stream.
  std::map<std::vector<int32_t>, size_t> streams;
  std::vector<int32_t> places(made.pixels);
  for (const int32_t* number = numbers.data<int32_t>();
       number != numbers.data<int32_t>() + numbers.count();) {
    std::map<size_t, int64_t> channels;
    bool is_whole = true;
    for (int64_t pixel = 0; pixel < made.pixels; ++pixel, ++number) {
      const size_t source = source_of(*number);
      const Source& from = sources_[source];
      const int64_t channel = (*number - from.base) % from.channels;
      if (channels.try_emplace(source, channel).first->second != channel) return std::nullopt;
      places[pixel] = static_cast<int32_t>(*number - channel);
      is_whole = is_whole && from.pixels == made.pixels && places[pixel] == from.base + pixel * from.channels;
    }
    const auto box_of = [&](const auto& entry) { return operand_of({Channel(entry)}).front(); };
    if (is_whole && channels.size() == 1) {
      add_channel(made.operand, box_of(*channels.begin()));
      continue;
    }
    const auto [stream, is_new] = streams.try_emplace(places, streams.size());
    if (streams.size() > kMostStreams || channels.size() > kMostCopies) return std::nullopt;
    if (is_new) made.streams.emplace_back();
    std::vector<PixelCopy>& copies = made.streams[stream->second];
    size_t index = 0;
    for (const auto& entry : channels) {
      if (is_new) {
        const std::optional<PixelCopy> copy = copy_from(entry.first, places, width);
        if (!copy) return std::nullopt;
        copies.push_back(*copy);
      }
      add_channel(copies[index++].input, box_of(entry));
    }
    const int64_t end = operand_channels(copies.front().input);
    add_channel(made.operand,
                {.stream = StreamId(-1 - static_cast<int64_t>(stream->second)), .channels = {end - 1, end}});
  }
  return made;
}

std::optional<Gathering> View::gathering(int64_t axis) const {
  return gather(to_stream(numbers(), axis).transposed({1, 0}), row_pixels(shape_, axis));
}

std::optional<Gathering> View::flattened_gathering(int64_t axis) const {
  const Tensor rows = to_stream(numbers(), axis);
  if (rows.count() == 0) return std::nullopt;
  // In the order of their numbers, a row's elements go pixel by pixel.
  std::vector<int32_t> columns(shape_[axis]);
  std::iota(columns.begin(), columns.end(), 0);
  const auto* first_row = rows.data<int32_t>();
  std::ranges::sort(columns, {}, [&](int32_t column) { return first_row[column]; });
  const auto pixel_of = [&](int32_t column) {
    const Source& source = sources_[source_of(first_row[column])];
    return first_row[column] - (first_row[column] - source.base) % source.channels;
  };
  const int64_t channels = std::ranges::count(columns, pixel_of(columns[0]), pixel_of);
  const int64_t taps = std::ssize(columns) / channels;
  if (taps * channels != std::ssize(columns)) return std::nullopt;
  std::vector<int32_t> sorted;
  for (int64_t row = 0; row < rows.shape()[0]; ++row) {
    for (const int32_t column : columns) sorted.push_back(first_row[row * std::ssize(columns) + column]);
  }
  std::optional<Gathering> made = gather(
      Tensor::from(DType::kInt32, {rows.shape()[0] * taps, channels}, sorted).transposed({1, 0}), taps);
  if (made) made->flattening = {.window = {rows.shape()[0], WindowAxis::whole(taps), {}}, .columns = columns};
  return made;
}

}  // namespace tilecast
