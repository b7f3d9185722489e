// Chips and models, from files or built in.
#include "arch/load.hpp"

#include "driver/digest.hpp"
#include "driver/pipeline.hpp"
#include "frontend/npy.hpp"
#include "frontend/variants.hpp"
#include "ir/error.hpp"
#include "ir/files.hpp"
#include "ir/text.hpp"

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
  return {file.inputs, feeding};
}

/// With no --input, frames are noise of the calibration frames' shape.
void take_shapes(FeedOptions& feeding, const OnnxModel& file, const Feeds& frames) {
  feeding.shapes.clear();
  for (size_t input = 0; input < frames.size(); ++input) {
    if (frames.type(input).rank() > 0)
      feeding.shapes.push_back(file.inputs[input].name + "=" + shape_text(frames.type(input).shape));
  }
  feeding.mean.clear();
  feeding.std.clear();
}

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
         asked.method != Method::kMinMax;
}

PreparedModel prepare_model(const std::optional<fs::path>& path, FeedOptions feeding, Purpose purpose,
                            const Preparation& preparation) {
  const std::string place = path ? valid_utf8(path->string()) : "the Fashion-MNIST example";
  const bool is_file = path && !preparation.bytes;
  const std::string_view bytes = is_file ? "" : path ? *preparation.bytes : embedded::example_model();
  OnnxModel file = at_place(place, [&] { return is_file ? read_onnx(*path) : parse_onnx(bytes, {}); });
  if (!path)
    feeding.built_in = ArrayFile::holding("the example's images", parse_npy(embedded::example_images()));
  std::vector<fs::path> paths = file.data_files;
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  if (is_file) paths.insert(paths.begin(), *path);

  QuantizeOptions options = preparation.quantizing;
  LoadedWeights loaded;
  if (const auto& weights = preparation.weights)
    loaded = at_place(valid_utf8(weights->string()),
                      [&] { return load_weights(file, Safetensors(paths.emplace_back(*weights))); });
  options.stored_bits = loaded.bits;
  std::string digest = at_place(place, [&] { return sha256(bytes, paths); });
  if (const auto& quant = preparation.quant)
    options.config = at_place(valid_utf8(quant->string()), [&] {
      return parse_quant_config(read_file(paths.emplace_back(*quant), kMaxConfigBytes));
    });

  QuantizerReport report;
  const bool quantizes = preparation.quantizes() || (purpose == Purpose::kTimingOnly && !loaded.bits.empty());
  if (!preparation.calibration.empty()) {
    Feeds frames = calibration_frames(file, feeding, preparation.calibration);
    report = at_place(place, [&] { return quantize_model(file, frames, true, purpose, options); });
    paths.insert(paths.end(), frames.paths().begin(), frames.paths().end());
    if (feeding.inputs.empty()) take_shapes(feeding, file, frames);
  }
  Feeds feeds(file.inputs, feeding);
  if (quantizes && preparation.calibration.empty())
    report = at_place(place, [&] { return quantize_model(file, feeds, false, purpose, options); });
  if (quantizes && !loaded.bits.empty() && options.weight_bits.empty())
    loaded.notes.emplace_back(
        "a crossbar's column has one scale, so int4 weights are rounded again, to 4 bits by channel; "
        "--weight-bits 8 keeps their values closer, in twice the cells");
  report.notes.insert(report.notes.begin(), loaded.notes.begin(), loaded.notes.end());
  return {path ? valid_utf8(path->filename().string()) : place,
          place,
          std::move(file),
          std::move(feeds),
          std::move(paths),
          std::move(digest),
          std::move(report)};
}

Workload load_workload(const std::optional<fs::path>& path, FeedOptions feeding,
                       const ConvertOptions& options, const Preparation& preparation) {
  PreparedModel model = prepare_model(path, std::move(feeding), options.purpose, preparation);
  Converted converted =
      at_place(model.place, [&] { return convert(std::move(model.file), model.feeds, options); });
  converted.notes.insert(converted.notes.begin(), model.report.notes.begin(), model.report.notes.end());
  return {std::move(model.name), std::move(converted), std::move(model.feeds), std::move(model.paths),
          std::move(model.sha256)};
}

ArrayFile example_labels() {
  return ArrayFile::holding("the example's labels", parse_npy(embedded::example_labels()));
}

}  // namespace tilecast
