#include "ops/untiled.hpp"

#include <deque>
#include <numeric>

#include "kernels/attender.hpp"
#include "kernels/vector_pipeline.hpp"
#include "support/interrupt.hpp"

namespace tilecast {
namespace {

using Streams = IdVector<StreamId, Tensor>;

/// One layer's work on a frame, which may be done a few pixels at a time.
class LayerRun {
 public:
  LayerRun(const Layer& layer, std::optional<Multiplier>& multiplier, const DeviceGraph& graph,
           Streams& streams, Requant requant)
      : layer_(layer),
        multiplier_(multiplier),
        graph_(graph),
        streams_(streams),
        stream_(graph.streams[layer.output]) {
    add_port(layer.input);
    for (const Operand& side : layer.sides) add_port(side);
    if (layer.attention) attender_.emplace(*layer.attention);
    if (!streams[layer.output].present()) streams[layer.output] = stream_.make_tensor();
    pipeline_.emplace(layer.steps, stream_.channels, requant, std::vector(ports_.begin() + 1, ports_.end()),
                      [this](int32_t* lanes, int64_t pixel) {
                        store_lanes(
                            &streams_[layer_.output]
                                 .writable_bytes()[pixel * stream_.channels * element_bytes(stream_.element)],
                            lanes, stream_.channels, stream_.element);
                      });
  }
  LayerRun(const LayerRun&) = delete;

  /// Its operands' pixels in `read` are ready, and those are all that `windows` need.
  void run(Range windows, Range read = {0, kMaxElements}) {
    constexpr int64_t kBatch = 64;
    check_interrupt();
    assemble(layer_.input, rings_[0], read);
    for (size_t side = 0; side < layer_.sides.size(); ++side)
      assemble(layer_.sides[side], rings_[side + 1], read);
    std::vector<int32_t> lanes(std::min(kBatch, windows.size()) * stream_.channels);
    for (const Range batch : pieces(windows, kBatch)) {
      std::vector<int64_t> numbers(batch.size());
      std::iota(numbers.begin(), numbers.end(), batch.begin);
      if (multiplier_) multiplier_->multiply(rings_[0], 0, numbers, lanes.data());
      for (const int64_t window : numbers) {
        int32_t* pixel = &lanes[(window - batch.begin) * stream_.channels];
        if (attender_) attender_->attend(ports_, window, pixel);
        if (!multiplier_ && !attender_) rings_[0].read_lanes(window, pixel);
        if (pipeline_) pipeline_->push(pixel, window);
      }
    }
  }

 private:
  void add_port(const Operand& operand) {
    const Stream& first = graph_.streams[operand.front().stream];
    ports_.push_back(&rings_.emplace_back(operand_channels(operand), first.element, first.pixels));
  }

  void assemble(const Operand& operand, PixelRing& ring, Range read) const {
    int64_t at = 0;
    for (const Box& box : operand) {
      const Stream& stream = graph_.streams[box.stream];
      const std::byte* bytes = streams_[box.stream].bytes().data();
      for (int64_t pixel = read.begin; pixel < std::min(read.end, stream.pixels); ++pixel)
        ring.write(pixel, at,
                   bytes + (pixel * stream.channels + box.channels.begin) * element_bytes(stream.element),
                   box.channels.size(), box.table);
      at += box.channels.size();
    }
  }

  const Layer& layer_;
  std::optional<Multiplier>& multiplier_;
  const DeviceGraph& graph_;
  Streams& streams_;
  const Stream& stream_;
  std::deque<PixelRing> rings_;
  std::vector<const PixelRing*> ports_;
  std::optional<Attender> attender_;
  std::optional<VectorPipeline> pipeline_;
};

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
    streams[graph.inputs[i].stream] =
        to_stream(inputs[i], graph.inputs[i].channel_axis, graph.streams[graph.inputs[i].stream].element);
  for (size_t first = 0; first < graph.layers.size(); first += 1 + graph.layers[first].loop_layers) {
    const Layer& layer = graph.layers[first];
    std::deque<LayerRun> runs;
    for (size_t i = first; i <= first + layer.loop_layers; ++i)
      runs.emplace_back(graph.layers[i], multipliers_[index][i], graph, streams, requant_);
    // A loop goes a pixel at a time, and the layers that carry its state come last.
    const auto carries = [&](size_t i) { return graph.layers[first + i].loop_layers > 0; };
    const int64_t pixels = layer.window.output_pixels();
    for (const Range step : pieces({0, pixels}, carries(0) ? 1 : pixels)) {
      for (const bool is_last : {false, true}) {
        for (size_t i = 0; i < runs.size(); ++i) {
          if (carries(i) == is_last) runs[i].run(step, carries(0) ? step : Range{0, kMaxElements});
        }
      }
    }
  }
  Tensors outputs;
  for (const Transfer& output : graph.outputs) {
    outputs.push_back(from_stream(streams[output.stream], model_.host.values[output.value].stored_type(),
                                  output.channel_axis));
  }
  return outputs;
}

}  // namespace tilecast
