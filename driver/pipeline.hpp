// The C++ API, a step at a time: convert, map, simulate. commands.hpp puts the steps together as the commands
// do.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/cache.hpp"
#include "frontend/converter.hpp"
#include "frontend/quantizer/quantizer.hpp"
#include "sim/measure.hpp"

namespace tilecast {

/// What is done to a model before it is converted.
struct Preparation {
  std::optional<std::filesystem::path> weights;
  std::optional<std::filesystem::path> quant;
  /// As FeedOptions::inputs. They share the shapes, mean and deviation of those.
  std::vector<std::string> calibration;
  QuantizeOptions quantizing;
  /// Tensors that become the model's inputs, and its only outputs.
  std::vector<std::string> from;
  std::vector<std::string> to;

  /// If false, and the cache keeps no files, the workload has no key. That spares a reading of every
  /// calibration frame.
  bool needs_key = true;

  /// Whether anything is asked of the quantizer.
  bool quantizes() const;
};

/// A model as plain nodes, prepared.
struct PreparedModel {
  /// For reports; for messages.
  std::string name;
  std::string place;
  OnnxModel file;
  Feeds feeds;
  std::vector<std::filesystem::path> paths;
  std::string sha256;
  QuantizerReport report;
};

/// The first half of `load_workload`.
PreparedModel prepare_model(const std::optional<std::filesystem::path>& path, FeedOptions feeding,
                            Purpose purpose, const Preparation& preparation);

/// A model that has been converted, with what it is fed.
struct Workload {
  std::string name;
  Converted converted;
  Feeds feeds;
  /// The model's files.
  std::vector<std::filesystem::path> paths;
  std::string sha256;
  /// A digest of all that decides the converted model.
  std::string key;
  /// The classes of its frames, where those are the built-in example's own.
  std::optional<ArrayFile> labels;
};

/// A file, a built-in name or else the defaults, with each "KEY=VALUE" of `settings` applied.
Arch load_chip(const std::optional<std::string>& file_or_name, const std::vector<std::string>& settings = {});

/// Without a path, the built-in example, fed its own images unless `feeding` names an input.
Workload load_workload(const std::optional<std::filesystem::path>& path, FeedOptions feeding,
                       const ConvertOptions& options, const Preparation& preparation = {});
/// The same through a cache. If that has the model, `converted.origin` is empty.
Workload load_workload(const std::optional<std::filesystem::path>& path, FeedOptions feeding,
                       const ConvertOptions& options, const Preparation& preparation, Cache& cache);
/// Of every frame of every file, as the model is given it.
std::string frames_digest(const Feeds& feeds);

/// The classes of the built-in example's images.
ArrayFile example_labels();

/// Tiles, places and routes a model, and sizes its buffers. What the user should know is added to `notes`.
Program map_model(const Model& model, const Arch& arch, std::vector<std::string>& notes);

/// The same through a cache, and with the model's name. If the mapper has measured the program's interval in
/// full, `trial` gets that, for `run_program`.
Program map_workload(const Workload& workload, const Arch& arch, std::vector<std::string>& notes,
                     Cache& cache, std::optional<SteadyRun>* trial = nullptr);

/// Gives the model's inputs for a frame, and takes its outputs. Both are in the model's order and own types.
struct FrameIo {
  std::function<Tensors(int64_t frame)> inputs;
  std::function<void(int64_t frame, const Tensors& outputs)> outputs;
};

/// Without `io`, the packets carry no values.
Measurements run_program(const Program& program, int64_t frames, const std::optional<FrameIo>& io,
                         const Progress& progress = {}, Observer* observer = nullptr,
                         const std::optional<SteadyRun>& trial = std::nullopt);

/// The host's side of a run of a ChipModule. `program` must outlast it.
std::unique_ptr<HostValues> host_values(const Program& program, FrameIo io);

/// Gives only the cycles from the first input flit to the last output flit, and so is quicker. It suits
/// TlmChip.
Cycle run_frames(const Program& program, const std::vector<Tensors>& inputs, std::vector<Tensors>& outputs);

}  // namespace tilecast
