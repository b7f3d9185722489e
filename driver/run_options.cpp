#include "driver/run_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tilecast {
namespace {

using OptionWords = std::vector<std::string>;

/// Reaches a field of a Request, const or not, through these members.
template <class... Members>
auto request_field(Members... members) {
  return [=](auto& request) -> auto& { return (request.*....*members); };
}

template <class Field>
OptionAccess flag_option(Field at) {
  return {.kind = OptionKind::kFlag,
          .takes = "true or false",
          .add =
              [=](Request& request, const std::string& word) {
                at(request) = parse_flag(word).value_or(false);
                return parse_flag(word).has_value();
              },
          .get = [=](const Request& request) { return at(request) ? OptionWords{"true"} : OptionWords(); },
          .clear = [=](Request& request) { at(request) = false; }};
}

template <class Field>
OptionAccess word_option(Field at, OptionKind kind = OptionKind::kWord) {
  return {.kind = kind,
          .takes = "one word",
          .add =
              [=](Request& request, const std::string& word) {
                at(request) = word;
                return true;
              },
          .get =
              [=](const Request& request) {
                const auto& word = at(request);
                return word ? OptionWords{std::string(*word)} : OptionWords();
              },
          .clear = [=](Request& request) { at(request).reset(); }};
}

template <class Field>
OptionAccess words_option(Field at, OptionKind kind = OptionKind::kWords) {
  return {.kind = kind,
          .takes = "one word, or a list of them",
          .add =
              [=](Request& request, const std::string& word) {
                at(request).push_back(word);
                return true;
              },
          .get = [=](const Request& request) { return at(request); },
          .clear = [=](Request& request) { at(request).clear(); }};
}

template <class Field>
OptionAccess numbers_option(Field at) {
  return {.kind = OptionKind::kWords,
          .takes = "numbers with commas between them",
          .add =
              [=](Request& request, const std::string& words) {
                for (const std::string& word : split(words, ','))
                  at(request).push_back(parse_real(word).value_or(NAN));
                return std::ranges::all_of(at(request), [](double number) { return std::isfinite(number); });
              },
          .get =
              [=](const Request& request) {
                return at(request).empty() ? OptionWords()
                                           : OptionWords{fmt::format("{}", fmt::join(at(request), ","))};
              },
          .clear = [=](Request& request) { at(request).clear(); }};
}

std::optional<int64_t> whole_within(const std::string& word, int64_t low, int64_t high) {
  const double number = parse_real(word).value_or(NAN);
  if (!(number >= static_cast<double>(low) && number <= static_cast<double>(high) &&
        number == std::floor(number)))
    return std::nullopt;
  return static_cast<int64_t>(number);
}

template <class Field>
OptionAccess count_option(Field at, int64_t most) {
  return {
      .takes = fmt::format("a whole number from 1 to {}", most),
      .add = [=](Request& request,
                 const std::string& word) { return (at(request) = whole_within(word, 1, most)).has_value(); },
      .get =
          [=](const Request& request) {
            const std::optional<int64_t> count = at(request);
            return count ? OptionWords{std::to_string(*count)} : OptionWords();
          },
      .clear = [=](Request& request) { at(request).reset(); }};
}

template <class Field>
OptionAccess wholes_option(Field at, int64_t low, int64_t high) {
  return {.kind = OptionKind::kWords,
          .takes = fmt::format("whole numbers from {} to {}, with commas between them", low, high),
          .add =
              [=](Request& request, const std::string& words) {
                for (const std::string& word : split(words, ','))
                  at(request).push_back(whole_within(word, low, high).value_or(-1));
                return std::ranges::count(at(request), -1) == 0;
              },
          .get =
              [=](const Request& request) {
                return at(request).empty() ? OptionWords()
                                           : OptionWords{fmt::format("{}", fmt::join(at(request), ","))};
              },
          .clear = [=](Request& request) { at(request).clear(); }};
}

/// The percentile method is asked for again by its percentile.
OptionAccess method_option() {
  return {.takes = join({kMethodNames.begin(), kMethodNames.end()}, " or "),
          .add =
              [](Request& request, const std::string& word) {
                if (std::ranges::count(kMethodNames, lower_case(word)) == 0) return false;
                request.preparation.quantizing.method = method_named(word);
                return true;
              },
          .get =
              [](const Request& request) {
                const Method method = request.preparation.quantizing.method;
                if (method == Method::kMinMax || method == Method::kPercentile) return OptionWords();
                return OptionWords{kMethodNames.at(static_cast<size_t>(method))};
              },
          .clear = [](Request& request) { request.preparation.quantizing.method = Method::kMinMax; }};
}

OptionAccess percentile_option() {
  return {
      .takes = "above 50 and at most 100",
      .add =
          [](Request& request, const std::string& word) {
            QuantizeOptions& options = request.preparation.quantizing;
            options.method = Method::kPercentile;
            options.percentile = parse_real(word).value_or(0);
            return options.percentile > 50 && options.percentile <= 100;
          },
      .get =
          [](const Request& request) {
            const QuantizeOptions& options = request.preparation.quantizing;
            return options.method == Method::kPercentile ? OptionWords{fmt::format("{}", options.percentile)}
                                                         : OptionWords();
          },
      .clear =
          [](Request& request) { request.preparation.quantizing.percentile = QuantizeOptions().percentile; }};
}

std::vector<RunOption> make_options() {
  using Commands = std::vector<std::string_view>;
  using enum OptionKind;
  const Commands on_chip = {"run", "map", "sim", "infer", "inspect", "sweep", "noc"};
  const Commands of_model = {"run", "map", "infer", "inspect", "sweep", "quantize"};
  const Commands fed = {"run", "map", "sim", "infer", "inspect", "sweep", "export"};
  const Commands normalized = {"run", "map", "sim", "infer", "inspect", "sweep", "export", "quantize"};
  const Commands traced = {"run", "sim"};
  const auto own = [](auto member) { return request_field(member); };
  const auto feeds = [](auto member) { return request_field(&Request::feeds, member); };
  const auto prepared = [](auto member) { return request_field(&Request::preparation, member); };
  const auto quantizing = [](auto member) {
    return request_field(&Request::preparation, &Preparation::quantizing, member);
  };
  std::vector<RunOption> all;
  const auto add = [&](const char* key, OptionAccess access, Commands commands, const char* value,
                       const char* help) -> RunOption& {
    return all.emplace_back(RunOption{.key = key,
                                      .access = std::move(access),
                                      .commands = std::move(commands),
                                      .value = value,
                                      .help = help});
  };
  const auto add_for_float = [&](const char* key, OptionAccess access, const char* value,
                                 const char* help) -> RunOption& {
    RunOption& option = add(key, std::move(access), of_model, value, help);
    option.group = "For a float model";
    return option;
  };
  const auto add_flag_only = [&](const char* key, OptionAccess access, Commands commands, const char* value,
                                 const char* help) {
    add(key, std::move(access), std::move(commands), value, help).is_in_files = false;
  };

  add("arch", word_option(own(&Request::arch), kChip), on_chip, "FILE|NAME",
      "The chip: a YAML file, or baseline, small, large, isaac, hermes, jia, metis, hybrid or chiplets");
  add("set", words_option(own(&Request::settings), kSettings), on_chip, "KEY=VALUE",
      "Overrides one key of the chip, as in noc.link_bits=64");
  add("input", words_option(feeds(&FeedOptions::inputs), kArrays), fed, "[NAME=]FILE",
      "A .npy, .pb, PNG or JPEG, or a folder of them; a longer first axis is a run of frames");
  add("shape", words_option(feeds(&FeedOptions::shapes), kShapes), of_model, "[NAME=]1x3x224x224",
      "Fixes dynamic dimensions that no input fixes");
  add("dim", words_option(feeds(&FeedOptions::dims)), of_model, "NAME=N",
      "Fixes a symbolic dimension in every input that has it");
  add("from", words_option(prepared(&Preparation::from)), of_model, "TENSOR",
      "Starts the model at this tensor, which becomes an input")
      .keyword = "from_";
  add("to", words_option(prepared(&Preparation::to)), of_model, "TENSOR",
      "Ends the model at this tensor, which becomes an output");
  add("mean", numbers_option(feeds(&FeedOptions::mean)), normalized, "X[,X...]",
      "Taken from the input, for all channels or for each");
  add("std", numbers_option(feeds(&FeedOptions::std)), normalized, "X[,X...]",
      "Divides the input, after --mean");
  add("frames", count_option(feeds(&FeedOptions::frames), 100'000'000),
      {"run", "sim", "infer", "sweep", "export"}, "N",
      "How many frames; inputs repeat, and are seeded noise if none is given");
  add("labels", word_option(own(&Request::labels), kArray), {"run", "sim", "infer", "sweep"}, "FILE",
      "A class for each item of the input; gives top-1 accuracy");
  add("timing_only", flag_option(own(&Request::timing_only)), {"run", "map", "sim", "sweep"}, "",
      "The same cycles without values; takes a float model, or one without weights");
  add("verify", flag_option(own(&Request::verify)), {"run", "sweep"}, "",
      "Compares every output with that of `infer`");

  const Commands prompted = {"generate", "sweep"};
  add("tokens", word_option(own(&Request::tokens), kArray), prompted, "FILE",
      "A prompt for a decoder: a .npy of token numbers");
  add("new", count_option(own(&Request::new_tokens), Prompt::kMostTokens), prompted, "N",
      "How many tokens to make after the prompt");
  add("stop", wholes_option(own(&Request::stops), 0, INT32_MAX), prompted, "TOKEN",
      "Ends the text early at this token");
  add("context", wholes_option(own(&Request::contexts), 2, Prompt::kMostTokens), prompted, "N[,N...]",
      "Also times one token at these lengths, without running those before it");

  add_for_float("calib", words_option(prepared(&Preparation::calibration), kArrays), "[NAME=]FILE",
                "Frames to calibrate on: a .npy, an image, or a folder of them");
  add_for_float("quant", word_option(prepared(&Preparation::quant), kFile), "FILE",
                "A quant config: ours, PPQ's, AIMET's, TensorRT's or onnxruntime's");
  add_for_float("weights", word_option(prepared(&Preparation::weights), kFile), "FILE",
                "Safetensors of any variant, in one file or in shards, whose tensors replace the model's");
  add_for_float("weight_bits", words_option(quantizing(&QuantizeOptions::weight_bits)), "[NODE=]N",
                "From 2 to 8, for all layers or for those with a node of that name or type")
      .can_vary = true;
  add_for_float("weight_group", count_option(quantizing(&QuantizeOptions::weight_group), INT32_MAX), "N",
                "In a transformer, each N input channels of a product's weights get scales of their own");
  add_for_float("activation_bits", words_option(quantizing(&QuantizeOptions::activation_bits)), "[NODE=]N",
                "The same for layers' inputs")
      .can_vary = true;
  add_for_float("float", words_option(quantizing(&QuantizeOptions::float_operators)), "NODE",
                "Leaves the nodes of that name or type in float, on the host")
      .keyword = "host";
  add_for_float("symmetric", flag_option(quantizing(&QuantizeOptions::symmetric)), "",
                "Activations have a zero point of 0");
  add_for_float("per_tensor", flag_option(quantizing(&QuantizeOptions::per_tensor)), "",
                "Weights have one scale, not one for each output channel");
  add_for_float("power_of_two", flag_option(quantizing(&QuantizeOptions::power_of_two)), "",
                "Every scale is a power of two");
  add_for_float("static_scales", flag_option(quantizing(&QuantizeOptions::static_scales)), "",
                "A transformer or a recurrent model too gets one scale for each tensor, not for each token");
  add_for_float("method", method_option(), "NAME", "minmax (default), percentile, entropy or mse");
  add_for_float("percentile", percentile_option(), "X", "Calibrates by this percentile (default: 99.99)");

  add_flag_only("advise", flag_option(own(&Request::advise)), {"run"}, "",
                "Simulates the likely remedies for the bottleneck, and finds what could shrink at no loss");
  add_flag_only("trace", flag_option(own(&Request::trace)), traced, "",
                "Writes trace.json for Perfetto, and trace.vcd for a waveform viewer");
  add_flag_only("trace_tile", words_option(own(&Request::trace_tiles)), traced, "X,Y",
                "Traces only this tile; give it once for each");
  add_flag_only("trace_cycles", word_option(own(&Request::trace_cycles)), traced, "FIRST:END",
                "Traces only these cycles");
  add_flag_only("dump_graphs", flag_option(own(&Request::dump_graphs)), {"run", "map", "infer", "inspect"},
                "", "Writes each graph, after each pass, to graphs/ for Graphviz");
  add_flag_only("no_cache", flag_option(own(&Request::no_cache)),
                {"run", "map", "infer", "inspect", "sweep", "regress"}, "",
                "Neither reads nor writes the mapping cache");
  add_flag_only("json", flag_option(own(&Request::json)), {"inspect", "noc"}, "", "Prints JSON");
  add_flag_only("rules", word_option(own(&Request::rules), kFile), {"inspect"}, "FILE",
                "MAC counts for custom operators");
  add_flag_only("tile", words_option(own(&Request::vector_units)), {"export"}, "KEY",
                "Adds test vectors for this unit of map_dict, as in 1,0,0,0");
  return all;
}

}  // namespace

std::string RunOption::flag() const {
  std::string text = "--" + key;
  std::ranges::replace(text, '_', '-');
  return text;
}

bool RunOption::is_of(std::string_view command) const {
  // A prompt takes the place of a run's frames.
  const std::array kOfFrames = {"input", "shape", "dim", "from", "mean", "std", "frames", "labels"};
  if (command == "generate" && is_of("run")) return std::ranges::count(kOfFrames, key) == 0;
  return std::ranges::count(commands, command == "search" ? "sweep" : command) > 0;
}

bool RunOption::takes_many() const {
  using enum OptionKind;
  return access.kind == kWords || access.kind == kShapes || access.kind == kArrays ||
         access.kind == kSettings;
}

const std::vector<RunOption>& run_options() {
  static const std::vector<RunOption> options = make_options();
  return options;
}

const RunOption* find_option(std::string_view key) {
  const auto found = std::ranges::find(run_options(), key, &RunOption::key);
  return found == run_options().end() ? nullptr : &*found;
}

}  // namespace tilecast
