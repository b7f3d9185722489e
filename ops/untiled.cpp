#include "ops/untiled.hpp"

#include <deque>
#include <numeric>

#include "kernels/vector_pipeline.hpp"
#include "support/interrupt.hpp"

namespace tilecast {
namespace {

using Streams = IdVector<StreamId, Tensor>;

PixelRing assemble(const Operand& operand, const DeviceGraph& graph, const Streams& streams) {
  const Stream& first = graph.streams[operand.front().stream];
  PixelRing ring(operand_channels(operand), first.element, first.pixels);
  int64_t at = 0;
  for (const Box& box : operand) {
    const int64_t channels = graph.streams[box.stream].channels;
    const std::byte* bytes = streams[box.stream].bytes().data();
    for (int64_t pixel = 0; pixel < first.pixels; ++pixel) {
      ring.write(pixel, at, bytes + (pixel * channels + box.channels.begin) * element_bytes(first.element),
                 box.channels.size(), box.table);
    }
    at += box.channels.size();
  }
  return ring;
}

Tensor run_layer(const Layer& layer, std::optional<Multiplier>& multiplier, const DeviceGraph& graph,
                 const Streams& streams, Requant requant) {
  constexpr int64_t kBatch = 64;
  check_interrupt();
  const Stream& stream = graph.streams[layer.output];
  const PixelRing input = assemble(layer.input, graph, streams);
  std::deque<PixelRing> sides;
  std::vector<const PixelRing*> side_pointers;
  side_pointers.reserve(layer.sides.size());
  for (const Operand& side : layer.sides)
    side_pointers.push_back(&sides.emplace_back(assemble(side, graph, streams)));
  Tensor result = streams[layer.output].present() ? streams[layer.output] : stream.make_tensor();
  const VectorPipeline pipeline(
      layer.steps, stream.channels, requant, side_pointers, [&](int32_t* lanes, int64_t pixel) {
        store_lanes(&result.writable_bytes()[pixel * stream.channels * element_bytes(stream.element)], lanes,
                    stream.channels, stream.element);
      });
  std::vector<int32_t> lanes(kBatch * stream.channels);
  for (const Range batch : pieces({0, layer.window.output_pixels()}, kBatch)) {
    std::vector<int64_t> windows(batch.size());
    std::iota(windows.begin(), windows.end(), batch.begin);
    if (multiplier) multiplier->multiply(input, 0, windows, lanes.data());
    for (const int64_t window : windows) {
      int32_t* pixel = &lanes[(window - batch.begin) * stream.channels];
      if (!multiplier) input.read_lanes(window, pixel);
      pipeline.push(pixel, window);
    }
  }
  return result;
}

}  // namespace

UntiledModel::UntiledModel(const Model& model, Requant requant)
    : model_(model),
      requant_(requant),
      executor_(model.host,
                [this](const Node& call, const Tensors& inputs) { return run_device(call, inputs); }) {
  for (const DeviceGraph& graph : model.devices) {
    auto& multipliers = multipliers_.emplace_back();
    for (const Layer& layer : graph.layers) {
      multipliers.push_back(layer.matrix ? std::optional(Multiplier(*layer.matrix, layer.window))
                                         : std::nullopt);
    }
  }
}

Tensors UntiledModel::run(const Tensors& inputs) const {
  return Executor::Frame(executor_, inputs).outputs();
}

Tensors UntiledModel::run_device(const Node& call, const Tensors& inputs) {
  const size_t index = called_graph(call).value_or(0);
  const DeviceGraph& graph = model_.devices[index];
  Streams streams(graph.streams.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    streams[graph.inputs[i].stream] = to_stream(inputs[i], graph.inputs[i].channel_axis);
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    streams[graph.layers[i].output] =
        run_layer(graph.layers[i], multipliers_[index][i], graph, streams, requant_);
  }
  Tensors outputs;
  for (const Transfer& output : graph.outputs) {
    outputs.push_back(from_stream(streams[output.stream], model_.host.values[output.value].stored_type(),
                                  output.channel_axis));
  }
  return outputs;
}

}  // namespace tilecast
