// The kinds of option that commands have. Only command_line.cpp includes this, since CLI11 is slow to
// compile.
#pragma once

#include <CLI/CLI.hpp>

#include "driver/commands.hpp"

namespace tilecast {

template <class T>
CLI::Option* add_optional(CLI::App* command, const std::string& name, std::optional<T>& field,
                          const std::string& kind, const std::string& help) {
  return command
      ->add_option_function<std::string>(
          name, [&field](const std::string& text) { field = text; }, help)
      ->type_name(kind);
}

inline void add_repeated(CLI::App* command, const std::string& name, std::vector<std::string>& field,
                         const std::string& kind, const std::string& help) {
  // One word each time, so that the model's name can follow.
  command
      ->add_option_function<std::string>(
          name, [&field](const std::string& text) { field.push_back(text); }, help)
      ->type_name(kind)
      ->trigger_on_parse();
}

inline CLI::Option* add_numbers(CLI::App* command, const std::string& name, std::vector<double>& field,
                                const std::string& help) {
  const auto read = [&field, name](const std::string& text) {
    for (const std::string& word : split(text, ',')) {
      require(parse_real(word).has_value(), "{} is '{}', but must be numbers with commas between them", name,
              text);
      field.push_back(parse_real(word).value_or(0));
    }
  };
  return command->add_option_function<std::string>(name, read, help)
      ->type_name("X[,X...]")
      ->trigger_on_parse();
}

template <class Field>
CLI::Option* add_whole(CLI::App* command, const std::string& name, Field& field, int64_t low, int64_t high,
                       const std::string& help) {
  const auto read = [=, &field](const std::string& text) {
    const int64_t number = parse_integer(text).value_or(low - 1);
    require(number >= low && number <= high, "{} is '{}', but must be a whole number from {} to {}", name,
            text, low, high);
    field = number;
  };
  return command->add_option_function<std::string>(name, read, help)->type_name("N");
}

inline void add_preparation(CLI::App* command, Preparation& asked) {
  QuantizeOptions& options = asked.quantizing;
  command->option_defaults()->group("For a float model");
  add_repeated(command, "--calib", asked.calibration, "[NAME=]FILE",
               "Frames to calibrate on: a .npy, an image, or a folder of them");
  add_optional(command, "--quant", asked.quant, "FILE",
               "A quant config: ours, PPQ's, AIMET's, TensorRT's or onnxruntime's");
  add_optional(command, "--weights", asked.weights, "FILE",
               "Safetensors of any variant, in one file or in shards, whose tensors replace the model's");
  add_repeated(command, "--weight-bits", options.weight_bits, "[NODE=]N",
               "From 2 to 8, for all layers or for those with a node of that name or type");
  add_repeated(command, "--activation-bits", options.activation_bits, "[NODE=]N",
               "The same for layers' inputs");
  add_repeated(command, "--float", options.float_operators, "NODE",
               "Leaves the nodes of that name or type in float, on the host");
  command->add_option_function<std::string>(
      "--method", [&options](const std::string& name) { options.method = method_named(name); },
      "minmax (default), percentile, entropy or mse");
  const auto read_percentile = [&options](const std::string& text) {
    options.percentile = parse_real(text).value_or(0);
    require(options.percentile > 50 && options.percentile <= 100,
            "--percentile is '{}', but must be above 50 and at most 100", text);
    require(options.method == Method::kMinMax || options.method == Method::kPercentile,
            "--percentile goes with --method percentile");
    options.method = Method::kPercentile;
  };
  command
      ->add_option_function<std::string>("--percentile", read_percentile,
                                         "Calibrates by this percentile (default: 99.99)")
      ->type_name("X");
  command->add_flag("--symmetric", options.symmetric, "Activations have a zero point of 0");
  command->add_flag("--per-tensor", options.per_tensor,
                    "Weights have one scale, not one for each output channel");
  command->add_flag("--power-of-two", options.power_of_two, "Every scale is a power of two");
  command->option_defaults()->group("Options");
}

}  // namespace tilecast
