// quantize and variants.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "driver/commands.hpp"
#include "driver/files/result_folder.hpp"
#include "frontend/variants.hpp"
#include "report/problems.hpp"
#include "report/text/table.hpp"
#include "support/files.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

std::string noise_text(const Noise& noise) {
  if (noise.frames == 0) return "note: give --calib too, to see each layer's signal-to-noise ratio\n";
  Table table({"layer", "operators", ">weight bits", ">output bits", ">SNR alone", ">SNR overall"});
  for (const LayerNoise& layer : noise.layers)
    table.add({layer.name, layer.operators, layer.weight_bits ? std::to_string(*layer.weight_bits) : "",
               std::to_string(layer.output_bits), decibels_text(layer.alone_db),
               decibels_text(layer.overall_db)});
  std::string text = table.text() + "\n";
  for (const auto& [name, decibels] : noise.outputs_db)
    text += fmt::format("output '{}': SNR {}, on {} of the calibration frames\n", name,
                        decibels_text(decibels), noise.frames);
  return text;
}

/// The files that the Hugging Face libraries look for beside the weights.
std::vector<fs::path> companions(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    const auto starts = [&](const char* start) { return name.starts_with(start); };
    const bool belongs =
        name.ends_with("config.json") ||
        std::ranges::any_of(std::array{"added_tokens.", "chat_template.", "merges.", "sentencepiece.",
                                       "special_tokens_map.", "spiece.", "tokenizer", "vocab."},
                            starts);
    if (belongs && entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::vector<std::string> chosen_variants(const std::vector<std::string>& words) {
  const std::vector<std::string> all = variant_names();
  std::vector<std::string> chosen;
  for (const std::string& word : words.empty() ? all : split(join(words, ","), ',')) {
    const std::string name = lower_case(trimmed(word));
    require(std::ranges::count(all, name) > 0, "--variants has '{}', but the variants are {}", word,
            join(all));
    if (std::ranges::count(chosen, name) == 0) chosen.push_back(name);
  }
  return chosen;
}

}  // namespace

Printed quantize_command(const Request& request, const std::optional<fs::path>& config) {
  require(request.source.has_value(), "name a float model; the built-in example is quantized already");
  Preparation preparation = preparation_of(request);
  require(preparation.quant || !preparation.calibration.empty(), "give --calib FRAMES, or --quant CONFIG");
  preparation.quantizing.measures_noise = true;
  const fs::path path = request.folder.value_or(request.source.value_or("").stem().string() + ".qdq.onnx");
  const fs::path config_path = config.value_or(fs::path(path).replace_extension(".quant.yaml"));
  require(path.has_filename() && !fs::is_directory(path), "{}: -o must name the ONNX file to write",
          path.string());
  require(fs::weakly_canonical(path) != fs::weakly_canonical(config_path),
          "{}: cannot be both the model and its config", path.string());

  const PreparedModel model =
      prepare_model(request.source, request.feeds, Purpose::kValuesOnChip, preparation);
  ResultFolder folder(folder_of(path), model.paths);
  folder.append(path.filename(), at_place(model.place, [&] { return encode_onnx(model.file); }));
  // A config that the user has edited stays as it is.
  std::error_code ignored;
  const bool keeps_config =
      !config && preparation.quant && fs::equivalent(*preparation.quant, config_path, ignored);
  ResultFolder beside(folder_of(config_path), model.paths);
  if (!keeps_config) beside.append(config_path.filename(), model.report.config);
  beside.commit();
  folder.commit();
  std::vector<std::string> warnings;
  for (const auto& [name, decibels] : model.report.noise.outputs_db) {
    if (const auto problem =
            inaccuracy({.name = name, .frames = "the calibration frames", .decibels = decibels}))
      warnings.push_back(problem->text());
  }
  return {fmt::format("{}{}the model is in {}, and its config in {}\n", noise_text(model.report.noise),
                      notes_text(model.report.notes), path.string(), config_path.string()),
          warnings};
}

Printed variants_command(const VariantsRequest& request, const Progress& progress) {
  constexpr const char* kWeights = "model.safetensors";
  const std::vector<std::string> variants = chosen_variants(request.variants);
  const std::string place = valid_utf8(request.source.string());
  const Safetensors source = at_place(place, [&] { return Safetensors(request.source); });
  const fs::path home = fs::is_directory(request.source) ? request.source : folder_of(request.source);
  int64_t source_bytes = 0;
  for (const fs::path& path : source.paths()) source_bytes += file_bytes(path);
  ResultFolder folder(request.folder, source.paths());
  for (const std::string& variant : variants) folder.check(variant + "/" + kWeights);

  nlohmann::ordered_json json = {
      {"format", 1},
      {"version", request.version ? nlohmann::ordered_json(valid_utf8(*request.version)) : nullptr}};
  Table table({"variant", ">bytes", ">of the source"});
  Printed printed;
  for (const std::string& variant : variants) {
    const std::string name = variant + "/" + kWeights;
    int64_t bytes = 0;
    const auto sink = [&](std::string_view more) {
      folder.append(name, more);
      bytes += std::ssize(more);
    };
    const std::vector<std::string> notes =
        at_place(place, [&] { return write_variant(source, variant, sink); });
    printed.warnings.insert(printed.warnings.end(), notes.begin(), notes.end());
    json["variants"][variant] = {{"path", name}, {"bytes", bytes}, {"notes", notes}};
    if (variant == "int4") json["variants"][variant]["group_size"] = kInt4Group;
    table.add({variant, with_commas(bytes),
               percent(static_cast<double>(bytes) / static_cast<double>(source_bytes))});
    if (progress) progress("variants", static_cast<double>(json["variants"].size()), std::ssize(variants));
  }
  // int4 is stored flat, so only this tells its tensors' shapes.
  nlohmann::json shapes = nlohmann::json::object();
  for (const auto& [name, tensor] : source.header().tensors) shapes[name] = tensor.shape;
  json["shapes"] = shapes;

  for (const fs::path& file : companions(home)) {
    const std::string bytes = at_place(file.string(), [&] { return read_file(file, kMaxProtobufBytes); });
    if (!fs::equivalent(home, request.folder)) folder.append(file.filename(), bytes);
    for (const std::string& variant : variants)
      folder.append(variant + "/" + file.filename().string(), bytes);
  }
  if (request.version) folder.append("VERSION.txt", *request.version + "\n");
  folder.append("variants.json", json.dump(2) + "\n");
  folder.commit();
  printed.out = fmt::format("{}the variants are in {}\n", table.text(), request.folder.string());
  return printed;
}

}  // namespace tilecast
