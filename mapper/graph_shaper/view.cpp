#include "mapper/graph_shaper/view.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace tilecast {
namespace {

Tensor counting(const Shape& shape, int32_t first) {
  Tensor numbers(DType::kInt32, shape);
  std::iota(numbers.writable<int32_t>(), numbers.writable<int32_t>() + numbers.count(), first);
  return numbers;
}

}  // namespace

int64_t row_pixels(const Shape& shape, int64_t channel_axis) {
  const int64_t axis = std::ssize(shape) - (channel_axis + 1 == std::ssize(shape) ? 2 : 1);
  return axis < 0 ? 1 : shape[axis];
}

View::View(StreamId id, const Stream& stream, Shape shape, int64_t channel_axis)
    : sources_{{.stream = id,
                .pixels = stream.pixels,
                .channels = stream.channels,
                .base = 0,
                .width = row_pixels(shape, channel_axis)}},
      shape_(std::move(shape)),
      channel_axis_(channel_axis) {}

Tensor View::numbers() const {
  if (!channel_axis_) return numbers_;
  return from_stream(counting({element_count(shape_)}, 0), {DType::kInt32, shape_}, *channel_axis_);
}

std::vector<View> View::rearranged(const Operator& op, const std::vector<View>& inputs, Tensors others,
                                   size_t node) {
  View all = inputs.front();
  all.sources_.clear();
  all.channel_axis_.reset();
  int64_t base = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Source& last = inputs[i].sources_.back();
    const int64_t span = last.base + last.pixels * last.channels;
    if (base + span > std::numeric_limits<int32_t>::max()) return {};
    std::vector<int32_t> numbers = inputs[i].numbers().to<int32_t>();
    for (int32_t& number : numbers) number += static_cast<int32_t>(base);
    others[i] = Tensor::from(DType::kInt32, inputs[i].shape_, numbers);
    for (const Source& source : inputs[i].sources_) all.sources_.emplace_back(source).base += base;
    base += span;
  }
  std::vector<View> views;
  for (const Tensor& numbers : op.evaluate(others)) {
    all.shape_ = numbers.shape();
    all.numbers_ = numbers;
    all.mover_ = node;
    for (Source& source : all.sources_) {
      if (!source.mover && numbers.count() != others[0].count()) source.mover = node;
    }
    views.push_back(all);
  }
  return views;
}

View View::requantized(const Value& from, const Value& to) const {
  View result = *this;
  if (from.quantization == to.quantization) return result;
  const Tensor all = counting({kTableSize}, -128).cast(DType::kInt8);
  const Tensor stored = from_stream(all, {from.stored_type().dtype, {kTableSize}}, 0);
  const Tensor codes = to_stream(to.encode(from.decode(stored)), 0);
  for (Source& source : result.sources_) {
    if (source.table.empty()) source.table.assign(all.data<int8_t>(), all.data<int8_t>() + kTableSize);
    for (int8_t& code : source.table) code = codes.data<int8_t>()[code + 128];
  }
  return result;
}

size_t View::source_of(int64_t number) const {
  return std::ranges::upper_bound(sources_, number, {}, &Source::base) - sources_.begin() - 1;
}

bool View::steps_evenly(const Tensor& numbers) const {
  const int64_t rows = numbers.shape()[0];
  const int64_t columns = numbers.shape()[1];
  const auto* at = numbers.data<int32_t>();
  std::vector<int64_t> steps(columns);
  for (int64_t column = 0; column < columns; ++column) {
    const Source& source = sources_[source_of(at[column])];
    steps[column] = source.pixels / rows * source.channels;
    if (source.pixels != sources_[source_of(at[0])].pixels || source.pixels % rows != 0 ||
        at[column] - source.base >= steps[column])
      return false;
  }
  for (int64_t row = 1; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      if (at[row * columns + column] != at[column] + row * steps[column]) return false;
    }
  }
  return true;
}

Operand View::operand_of(const std::vector<Channel>& channels) const {
  Operand operand;
  for (size_t i = 0; i < channels.size(); ++i) {
    const auto [source, channel] = channels[i];
    if (i == 0 || channels[i - 1] != Channel(source, channel - 1))
      operand.push_back({sources_[source].stream, {channel, channel}, sources_[source].table});
    ++operand.back().channels.end;
  }
  return operand;
}

std::optional<Operand> View::boxes(int64_t axis) const {
  if (channel_axis_ == axis)
    return Operand{{sources_[0].stream, {0, sources_[0].channels}, sources_[0].table}};
  const Tensor pixels = to_stream(numbers(), axis);
  if (pixels.count() == 0 || !steps_evenly(pixels)) return std::nullopt;
  std::vector<Channel> channels;
  for (int64_t column = 0; column < shape_[axis]; ++column) {
    const size_t source = source_of(pixels.data<int32_t>()[column]);
    if (sources_[source].pixels != pixels.shape()[0]) return std::nullopt;
    channels.emplace_back(source, pixels.data<int32_t>()[column] - sources_[source].base);
  }
  return operand_of(channels);
}

std::optional<Flattening> View::flattening(int64_t axis) const {
  const Tensor rows = to_stream(numbers(), axis);
  if (rows.count() == 0 || !steps_evenly(rows)) return std::nullopt;
  const int64_t taps = sources_[source_of(rows.data<int32_t>()[0])].pixels / rows.shape()[0];
  // Sorted, these are in the order of a matrix's rows: by tap, and then by channel.
  std::vector<std::tuple<int64_t, Channel, int32_t>> cells;
  for (int32_t column = 0; column < shape_[axis]; ++column) {
    const size_t index = source_of(rows.data<int32_t>()[column]);
    const int64_t number = rows.data<int32_t>()[column] - sources_[index].base;
    cells.emplace_back(number / sources_[index].channels, Channel(index, number % sources_[index].channels),
                       column);
  }
  std::ranges::sort(cells);
  if (std::ssize(cells) % taps != 0) return std::nullopt;
  const int64_t width = std::ssize(cells) / taps;
  Flattening result{.window = {rows.shape()[0], WindowAxis::whole(taps), {}}};
  std::vector<Channel> channels;
  for (int64_t i = 0; i < std::ssize(cells); ++i) {
    const auto& [tap, channel, column] = cells[i];
    if (i < width) channels.push_back(channel);
    if (tap != i / width || channel != channels[i % width]) return std::nullopt;
    result.columns.push_back(column);
  }
  result.operand = operand_of(channels);
  return result;
}

}  // namespace tilecast
