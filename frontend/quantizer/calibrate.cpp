#include "frontend/quantizer/calibrate.hpp"

#include <algorithm>
#include <cmath>

#include "frontend/quantizer/histogram.hpp"
#include "ops/executor.hpp"
#include "support/decibels.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

std::span<const float> floats_of(const Tensor& tensor) {
  return {tensor.data<float>(), static_cast<size_t>(tensor.count())};
}

template <class Watch>
void for_each_frame(const Graph& origin, const Feeds& frames, const QuantizeOptions& options,
                    std::string_view task, const Watch& watch) {
  const Executor executor(origin);
  for (int64_t frame = 0; frame < frames.frames(); ++frame) {
    Executor::Frame(executor, frames.frame(frame, true), [&](ValueId id, Tensor& tensor) {
      watch(frame, id, tensor);
    }).outputs();
    if (options.progress) options.progress(task, static_cast<double>(frame + 1), frames.frames());
  }
}

void require_finite_frame(int64_t frame, const Value& value, const Tensor& tensor) {
  require(
      std::ranges::count_if(floats_of(tensor), [](float x) { return std::abs(x) < 1e30F; }) == tensor.count(),
      "calibration frame {} makes tensor '{}' NaN or infinite; remove the frame, or check the weights", frame,
      value.name);
}

void add_difference(Difference& difference, const Tensor& exact, const Tensor& got) {
  difference.add(exact.to<double>(), got.to<double>());
}

}  // namespace

void calibrate(Annotation& annotation, const Graph& origin, const Feeds& frames,
               const QuantizeOptions& options) {
  std::map<ValueId, Interval> intervals;
  for (const ValueId id : annotation.uncalibrated()) intervals[id] = {};
  if (intervals.empty()) return;
  for_each_frame(origin, frames, options, "calibrating",
                 [&](int64_t frame, ValueId id, const Tensor& tensor) {
                   const auto found = intervals.find(id);
                   if (found == intervals.end()) return;
                   require_finite_frame(frame, origin.values[id], tensor);
                   Interval seen = found->second;
                   for (const float value : floats_of(tensor))
                     seen = {std::min(seen.low, value), std::max(seen.high, value)};
                   found->second = seen;
                 });
  std::map<ValueId, Histogram> histograms;
  std::vector<std::string> dead;
  for (const auto& [id, interval] : intervals) {
    annotation.activations.at(id).interval = interval;
    if (interval.low == interval.high) dead.push_back(origin.values[id].name);
    // Of scores, the greatest matter most, and those are what clipping would lose.
    const bool ends = annotation.found.sites.at(id).readers.empty();
    if (options.method != Method::kMinMax && !ends && interval.low < interval.high)
      histograms.emplace(id, interval);
  }
  if (!dead.empty())
    annotation.notes.push_back(
        "these were zero in every calibration frame, so their scale of 1 is a guess: " + some_names(dead));
  if (histograms.empty()) return;
  for_each_frame(origin, frames, options, "histograms",
                 [&](int64_t /*frame*/, ValueId id, const Tensor& tensor) {
                   if (histograms.contains(id)) histograms.at(id).add(floats_of(tensor));
                 });
  for (const auto& [id, histogram] : histograms) {
    Encoding& encoding = annotation.activations.at(id);
    encoding.interval = options.method == Method::kPercentile ? histogram.by_percentile(options.percentile)
                        : options.method == Method::kEntropy  ? histogram.by_entropy(encoding)
                                                              : histogram.by_least_error(encoding);
  }
}

Noise measure_noise(const Annotation& annotation, const Graph& origin, const Graph& quantized,
                    const std::map<ValueId, std::string>& rounded, const Feeds& frames,
                    const QuantizeOptions& options) {
  constexpr int64_t kMostFrames = 8;
  std::map<std::string, ValueId> sites;
  for (const auto& [id, name] : rounded) sites[name] = id;
  const Executor exact(origin);
  const Executor rough(quantized);
  std::map<ValueId, Difference> alone;
  std::map<ValueId, Difference> overall;
  std::vector<Difference> outputs(origin.outputs.size());
  Noise noise{.frames = std::min(kMostFrames, frames.frames())};
  for (int64_t index = 0; index < noise.frames; ++index) {
    const Tensors inputs = frames.frame(index * frames.frames() / noise.frames, true);
    std::map<ValueId, Tensor> kept;
    const Tensors wanted = Executor::Frame(exact, inputs, [&](ValueId id, Tensor& tensor) {
                             if (rounded.contains(id)) kept[id] = tensor;
                           }).outputs();
    for (auto* differences : {&alone, &overall}) {
      const Tensors got = Executor::Frame(rough, inputs, [&](ValueId id, Tensor& codes) {
                            const Value& value = quantized.values[id];
                            if (!value.quantization || !sites.contains(value.name)) return;
                            const Tensor& real = kept.at(sites.at(value.name));
                            add_difference((*differences)[sites.at(value.name)], real, value.decode(codes));
                            if (differences == &alone) codes = value.encode(real);
                          }).outputs();
      for (size_t i = 0; differences == &overall && i < got.size(); ++i)
        add_difference(outputs[i], wanted[i], got[i]);
    }
    if (options.progress) options.progress("noise", static_cast<double>(index + 1), noise.frames);
  }
  const std::map<ValueId, Quantization> grids = annotation.grids();
  for (const PlannedLayer& layer : annotation.found.layers) {
    if (!alone.contains(layer.output)) continue;
    std::vector<std::string> types;
    for (const FusedNode& node : layer.operators) types.push_back(node.type);
    LayerNoise& row = noise.layers.emplace_back(LayerNoise{.name = layer.operators.front().name,
                                                           .operators = join(types, "-"),
                                                           .output_bits = grids.at(layer.output).bits(),
                                                           .alone_db = alone[layer.output].decibels(),
                                                           .overall_db = overall[layer.output].decibels()});
    const auto weights = annotation.weights.find(row.name);
    if (weights == annotation.weights.end()) continue;
    const std::optional<Quantization>& grid = weights->second.grid;
    row.weight_bits = grid ? grid->bits() : weights->second.bits.value_or(8);
  }
  std::ranges::stable_sort(noise.layers, {}, &LayerNoise::alone_db);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_float(origin.values[origin.outputs[i].value].type.dtype))
      noise.outputs_db.emplace_back(origin.outputs[i].name, outputs[i].decibels());
  }
  return noise;
}

void raise_peaks(std::vector<float>& peaks, const Tensor& tensor, int64_t axis) {
  const AroundAxis around(tensor.shape(), axis);
  peaks.resize(around.size);
  const auto* next = tensor.data<float>();
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    for (float& peak : peaks) {
      for (int64_t inner = 0; inner < around.inner; ++inner) peak = std::max(peak, std::abs(*next++));
    }
  }
}

std::map<ValueId, std::vector<float>> channel_peaks(const Graph& origin, const std::set<ValueId>& values,
                                                    const Feeds& frames, const QuantizeOptions& options) {
  std::map<ValueId, std::vector<float>> peaks;
  if (values.empty()) return peaks;
  for_each_frame(origin, frames, options, "smoothing", [&](int64_t frame, ValueId id, const Tensor& tensor) {
    if (!values.contains(id)) return;
    require_finite_frame(frame, origin.values[id], tensor);
    raise_peaks(peaks[id], tensor, tensor.rank() - 1);
  });
  return peaks;
}

}  // namespace tilecast
