#include "mapper/graph_shaper/late_streams.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace tilecast {

Stream stream_of(const Value& value, int64_t axis) {
  // Twice a 4K image. The mapper keeps tables with an entry for each pixel.
  constexpr int64_t kMaxPixels = int64_t{1} << 24;
  const int64_t channels = value.type.shape[axis];
  require(value.type.count() / channels <= kMaxPixels,
          "tensor '{}' has shape {}, but tiles take at most {} pixels a frame; use a smaller input",
          value.name, shape_text(value.type.shape), kMaxPixels);
  return {.name = value.name,
          .pixels = value.type.count() / channels,
          .channels = channels,
          .element = value.quantization ? (value.is_plain_8_bit() ? Element::kInt8 : Element::kInt32)
                                        : Element::kBfloat16,
          .codes = value.quantization.value_or(Quantization()).codes_on_tiles()};
}

StreamId host_stream(DeviceGraph& device, const Graph& graph, ValueId value, int64_t axis) {
  const auto found = std::ranges::find_if(device.inputs, [&](const Transfer& input) {
    return input.value == value && input.channel_axis == axis;
  });
  if (found != device.inputs.end()) return found->stream;
  return device.inputs
      .emplace_back(Transfer{device.streams.add(stream_of(graph.values[value], axis)), value, axis})
      .stream;
}

StreamId LateStreams::from_host(ValueId value, int64_t axis) {
  streams_.push_back({.value = value, .axis = axis});
  return StreamId(kFirstId + std::ssize(streams_) - 1);
}

Operand LateStreams::gathered(Gathering gathering, ValueId value) {
  for (Box& box : gathering.operand) {
    if (box.stream.value < 0) box.stream = StreamId(kFirstId + std::ssize(streams_) - 1 - box.stream.value);
  }
  for (std::vector<PixelCopy>& copies : gathering.streams)
    streams_.push_back({.value = value, .pixels = gathering.pixels, .copies = std::move(copies)});
  return gathering.operand;
}

Operand LateStreams::make(Operand operand, DeviceGraph& device, const Graph& graph,
                          const std::vector<Node>& nodes, std::vector<Layer>& copies) {
  for (Box& box : operand) {
    if (box.stream.value < kFirstId) continue;
    Late& late = streams_[box.stream.value - kFirstId];
    if (late.copies.empty()) late.made = host_stream(device, graph, late.value, late.axis);
    if (late.made) {
      box.stream = *late.made;
      continue;
    }
    Value whole = graph.values[late.value];
    whole.type.shape = {late.pixels, operand_channels(late.copies.front().input)};
    late.made = box.stream = device.streams.add(stream_of(whole, 1));
    for (const PixelCopy& copy : late.copies) {
      const Node& mover = nodes[copy.mover];
      copies.push_back({.operators = {{.name = mover.name,
                                       .type = mover.shown_type(),
                                       .input = whole.quantization,
                                       .output = whole.quantization}},
                        .input = make(copy.input, device, graph, nodes, copies),
                        .window = Window::identity(copy.pick.window.input_pixels()),
                        .steps = {copy.pick},
                        .output = box.stream,
                        .is_copy = true});
    }
  }
  return operand;
}

}  // namespace tilecast
