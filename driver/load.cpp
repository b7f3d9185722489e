// Chips and models, from files or built in.
#include <algorithm>

#include "arch/load.hpp"
#include "driver/digest.hpp"
#include "driver/fidelity.hpp"
#include "driver/pipeline.hpp"
#include "frontend/cut.hpp"
#include "frontend/npy.hpp"
#include "frontend/variants.hpp"
#include "program/io/program_file.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace tilecast {

namespace embedded {
std::string_view example_model();
std::string_view example_images();
std::string_view example_labels();
}  // namespace embedded

namespace {

namespace fs = std::filesystem;

Feeds calibration_frames(const OnnxModel& file, FeedOptions feeding, const std::vector<std::string>& files) {
  feeding.inputs = files;
  feeding.flag = "--calib";
  feeding.frames.reset();
  feeding.built_in.reset();
  feeding.fixes_supplied = false;
  return {file.inputs, feeding};
}

/// With no --input, frames are noise of the calibration frames' shape.
void take_shapes(FeedOptions& feeding, const Feeds& frames) {
  feeding.shapes.clear();
  for (size_t input = 0; input < frames.size(); ++input) {
    if (frames.type(input).rank() > 0 && frames.type(input).count() > 0)
      feeding.shapes.push_back(frames.name(input) + "=" + shape_text(frames.type(input).shape));
  }
  feeding.mean.clear();
  feeding.std.clear();
}

std::vector<std::string> input_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const ValueId id : graph.inputs) names.push_back(graph.values[id].name);
  return names;
}

/// Opens every file that a model is made from, so that its key is known before the slow steps are taken.
class Loader {
 public:
  Loader(const std::optional<fs::path>& path, FeedOptions feeding, Purpose purpose,
         const Preparation& preparation)
      : purpose_(purpose),
        options_(preparation.quantizing),
        model_{.place = path ? valid_utf8(path->string()) : "the Fashion-MNIST example", .feeds = {{}, {}}} {
    model_.name = path ? valid_utf8(path->filename().string()) : model_.place;
    read_model(path, preparation.weights);
    if (const auto& quant = preparation.quant) {
      at_place(valid_utf8(quant->string()), [&] {
        config_ = read_file(model_.paths.emplace_back(*quant), kMaxConfigBytes);
        options_.config = parse_quant_config(config_);
      });
    }
    cut_ = {preparation.from, preparation.to};
    if (!preparation.from.empty() || !preparation.to.empty()) cut(feeding);
    quantizes_ =
        preparation.quantizes() || (purpose == Purpose::kTimingOnly && !options_.stored_bits.empty());
    if (quantizes_ && !options_.stored_bits.empty() && options_.weight_bits.empty())
      notes_.emplace_back(
          "a crossbar's column has one scale, so int4 weights are rounded again, to 4 bits by channel; "
          "--weight-bits 8 keeps their values closer, in twice the cells");
    if (!path && preparation.from.empty())
      feeding.built_in = ArrayFile::holding("the example's images", parse_npy(embedded::example_images()));
    if (!preparation.calibration.empty()) {
      const Feeds& frames =
          calibration_.emplace(calibration_frames(model_.file, feeding, preparation.calibration));
      model_.paths.insert(model_.paths.end(), frames.paths().begin(), frames.paths().end());
      if (feeding.inputs.empty() && !feeding.fixes_supplied) take_shapes(feeding, frames);
    }
    model_.feeds = Feeds(model_.file.inputs, feeding);
    if (calibration_ || options_.config)
      float_model_ = {model_.file,
                      model_.feeds.is_all_given() ? model_.feeds : calibration_.value_or(model_.feeds)};
  }

  std::string key(const ShapeOptions& shaping) const {
    KeyMaker key;
    key << model_.sha256 << model_.file.blank_reason << notes_ << static_cast<int>(purpose_)
        << shaping.host_operators << shaping.assume_int8 << cut_.first << cut_.second;
    const Feeds& feeds = model_.feeds;
    for (size_t input = 0; input < feeds.size(); ++input) {
      // Only an input after the first can turn out to be a weight, for want of a file.
      const Tensor list = feeds.short_list(input).value_or(Tensor());
      key << feeds.type(input).text() << (input > 0 && feeds.is_given(input)) << feeds.is_fixed(input)
          << list.type().text() << list.chars();
    }
    if (!quantizes_) return key.key();
    key << config_ << static_cast<int>(options_.method) << options_.percentile << options_.symmetric
        << options_.per_tensor << options_.power_of_two << options_.weight_bits << options_.activation_bits
        << options_.float_operators << options_.static_scales << options_.weight_group.value_or(0);
    if (calibration_) key << frames_digest(*calibration_) << calibration_->notes();
    return key.key();
  }

  PreparedModel& model() { return model_; }

  void quantize() {
    if (quantizes_) {
      Feeds& frames = calibration_ ? *calibration_ : model_.feeds;
      model_.report = at_place(model_.place, [&] {
        return quantize_model(model_.file, frames, calibration_.has_value(), purpose_, options_);
      });
      model_.feeds.keep_only(input_names(model_.file.graph));
    }
    model_.report.notes.insert(model_.report.notes.begin(), notes_.begin(), notes_.end());
  }

  /// On the frames that the user gave, or else on those of the calibration. Noise is a poor measure, and
  /// serves only where it is what the run computes on.
  std::optional<Fidelity> fidelity(const Model& model, const std::string& key, Cache& cache) {
    const bool has_input = model_.feeds.is_all_given();
    if (!float_model_ || !model.no_values_reason.empty() ||
        (!has_input && !calibration_ && purpose_ == Purpose::kTimingOnly))
      return std::nullopt;
    if (calibration_) calibration_->keep_only(input_names(model.host));
    const auto float_graph = [&, &kept = *float_model_] {
      std::vector<std::string> said_already;
      return parse_origin(kept.first, kept.second, Purpose::kValuesOnHost, said_already);
    };
    if (!has_input && calibration_)
      return measure_fidelity(float_graph, model, *calibration_, "the calibration frames", key, cache);
    return measure_fidelity(float_graph, model, model_.feeds,
                            has_input ? "the input's frames" : "the frames of seeded noise", key, cache);
  }

 private:
  void cut(FeedOptions& feeding) {
    const Graph whole = model_.file.graph;
    at_place(model_.place, [&] { keep_part(model_.file, cut_.first, cut_.second, feeding); });
    if (options_.config) narrow_config(*options_.config, whole, model_.file.graph);
  }

  void read_model(const std::optional<fs::path>& path, const std::optional<fs::path>& weights) {
    model_.file = at_place(
        model_.place, [&] { return path ? read_onnx(*path) : parse_onnx(embedded::example_model(), {}); });
    std::vector<fs::path>& paths = model_.paths = model_.file.data_files;
    if (path) paths.insert(paths.begin(), *path);
    if (weights) {
      const LoadedWeights loaded = at_place(valid_utf8(weights->string()), [&] {
        const Safetensors file(*weights);
        std::ranges::copy(file.paths(), std::back_inserter(paths));
        return load_weights(model_.file, file);
      });
      options_.stored_bits = loaded.bits;
      notes_ = loaded.notes;
    }
    model_.sha256 =
        at_place(model_.place, [&] { return sha256(path ? "" : embedded::example_model(), paths); });
  }

  Purpose purpose_;
  QuantizeOptions options_;
  PreparedModel model_;
  std::pair<std::vector<std::string>, std::vector<std::string>> cut_;
  std::string config_;
  std::optional<Feeds> calibration_;
  /// As it was before it was given real scales, and the feeds that fix its shapes.
  std::optional<std::pair<OnnxModel, Feeds>> float_model_;
  bool quantizes_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

Arch load_chip(const std::optional<std::string>& file_or_name, const std::vector<std::string>& settings) {
  Arch arch = file_or_name ? load_arch(*file_or_name) : Arch();
  for (const std::string& setting : settings) apply_setting(arch, setting);
  return arch;
}

bool Preparation::quantizes() const {
  const QuantizeOptions& asked = quantizing;
  return quant || !calibration.empty() || !asked.weight_bits.empty() || !asked.activation_bits.empty() ||
         !asked.float_operators.empty() || asked.symmetric || asked.per_tensor || asked.power_of_two ||
         asked.static_scales || asked.weight_group || asked.method != Method::kMinMax;
}

std::string frames_digest(const Feeds& feeds) {
  std::string digest;
  for (int64_t frame = 0; frame < feeds.file_frames(); ++frame) {
    check_interrupt();
    for (const Tensor& tensor : feeds.frame(frame))
      digest = (KeyMaker() << digest << tensor.type().text() << tensor.chars()).key();
  }
  return digest;
}

PreparedModel prepare_model(const std::optional<fs::path>& path, FeedOptions feeding, Purpose purpose,
                            const Preparation& preparation) {
  Loader loader(path, std::move(feeding), purpose, preparation);
  loader.quantize();
  return std::move(loader.model());
}

Workload load_workload(const std::optional<fs::path>& path, FeedOptions feeding,
                       const ConvertOptions& options, const Preparation& preparation) {
  Cache none;
  return load_workload(path, std::move(feeding), options, preparation, none);
}

Workload load_workload(const std::optional<fs::path>& path, FeedOptions feeding,
                       const ConvertOptions& options, const Preparation& preparation, Cache& cache) {
  const bool has_own_images =
      !path && feeding.inputs.empty() && preparation.from.empty() && preparation.to.empty();
  Loader loader(path, std::move(feeding), options.purpose, preparation);
  PreparedModel& model = loader.model();
  // These two need the graphs that an entry does not have, or make a model that cannot run.
  const bool is_plain = !options.custom_counts && !options.shaping.after_pass;
  const std::string key =
      is_plain && (preparation.needs_key || cache.keeps_files()) ? loader.key(options.shaping) : "";
  Converted converted;
  if (const std::optional<std::string> bytes = is_plain ? cache.find("convert", key) : std::nullopt) {
    converted.model = unpack<Model>(*bytes, converted.notes);
    model.feeds.keep_only(input_names(converted.model.host));
  } else {
    loader.quantize();
    converted = at_place(model.place, [&] { return convert(std::move(model.file), model.feeds, options); });
    converted.notes.insert(converted.notes.begin(), model.report.notes.begin(), model.report.notes.end());
    if (is_plain && cache.keeps_files()) cache.store("convert", key, pack(converted.model, converted.notes));
  }
  if (!options.custom_counts) converted.model.fidelity = loader.fidelity(converted.model, key, cache);
  return {.name = std::move(model.name),
          .converted = std::move(converted),
          .feeds = std::move(model.feeds),
          .paths = std::move(model.paths),
          .sha256 = std::move(model.sha256),
          .key = key,
          .labels = has_own_images ? std::optional(example_labels()) : std::nullopt};
}

ArrayFile example_labels() {
  return ArrayFile::holding("the example's labels", parse_npy(embedded::example_labels()));
}

}  // namespace tilecast
