#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <array>

#include "cli/progress_bar.hpp"
#include "driver/commands.hpp"

namespace tilecast {
namespace {

constexpr int kCheckFailed = 1;
constexpr int kBadInput = 2;
constexpr int64_t kMaxFrames = 100'000'000;
constexpr int64_t kMaxCycles = 1'000'000'000;

class CommandLine {
 public:
  CommandLine()
      : app_("Maps an ONNX model to compute-in-memory tiles on a mesh, and simulates it.", "tilecast") {
    app_.set_version_flag("--version", "tilecast " TILECAST_VERSION);
    app_.require_subcommand(0, 1);
    add_model_commands();
    add_quantize_and_variants();
    add_export_and_diff();
    add_noc();
    CLI::App* list = add_command("list", "Print the table of chip keys, or of operators", [this] {
      return Printed{listed_ == "keys" ? keys_table() : operators_table()};
    });
    list->add_option("WHAT", listed_)->required()->check(CLI::IsMember({"keys", "operators"}));
  }

  int run(const std::vector<std::string>& words, std::ostream& out, std::ostream& err) {
    request_.words = words;
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& done) {
      return app_.exit(done, out, err);
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      refuse("{}; see `tilecast {}--help`", error.what(), chosen.empty() ? "" : chosen[0]->get_name() + " ");
    }
    if (!command_) {
      err << app_.help();
      return kBadInput;
    }
    const Printed printed = [&] {
      ProgressBar bar;
      request_.progress = [&bar](std::string_view task, double done, int64_t total) {
        bar.show(task, done, total);
      };
      return command_();
    }();
    for (const std::string& warning : printed.warnings) err << "warning: " << printable(warning) << '\n';
    out << (request_.json ? printed.out : printable(printed.out)) << std::flush;
    require(out.good(), "standard output cannot be written");
    return 0;
  }

 private:
  template <class T>
  static CLI::Option* add_optional(CLI::App* command, const std::string& name, std::optional<T>& field,
                                   const std::string& kind, const std::string& help) {
    return command
        ->add_option_function<std::string>(
            name, [&field](const std::string& text) { field = text; }, help)
        ->type_name(kind);
  }

  static void add_repeated(CLI::App* command, const std::string& name, std::vector<std::string>& field,
                           const std::string& kind, const std::string& help) {
    // One word each time, so that the model's name can follow.
    command
        ->add_option_function<std::string>(
            name, [&field](const std::string& text) { field.push_back(text); }, help)
        ->type_name(kind)
        ->trigger_on_parse();
  }

  static CLI::Option* add_numbers(CLI::App* command, const std::string& name, std::vector<double>& field,
                                  const std::string& help) {
    const auto read = [&field, name](const std::string& text) {
      for (const std::string& word : split(text, ',')) {
        require(parse_real(word).has_value(), "{} is '{}', but must be numbers with commas between them",
                name, text);
        field.push_back(parse_real(word).value_or(0));
      }
    };
    return command->add_option_function<std::string>(name, read, help)
        ->type_name("X[,X...]")
        ->trigger_on_parse();
  }

  template <class Field>
  static CLI::Option* add_whole(CLI::App* command, const std::string& name, Field& field, int64_t low,
                                int64_t high, const std::string& help) {
    const auto read = [=, &field](const std::string& text) {
      const int64_t number = parse_integer(text).value_or(low - 1);
      require(number >= low && number <= high, "{} is '{}', but must be a whole number from {} to {}", name,
              text, low, high);
      field = number;
    };
    return command->add_option_function<std::string>(name, read, help)->type_name("N");
  }

  CLI::App* add_command(const std::string& name, const std::string& help, std::function<Printed()> work) {
    return app_.add_subcommand(name, help)->callback([this, work = std::move(work)] { command_ = work; });
  }

  void add_chip_and_folder(CLI::App* command, const std::string& folder_help) {
    add_optional(command, "--arch", request_.arch, "FILE|NAME",
                 "The chip: a YAML file, or baseline, small, large, isaac or hermes");
    add_repeated(command, "--set", request_.settings, "KEY=VALUE",
                 "Overrides one key of the chip, as in noc.link_bits=64");
    add_optional(command, "-o,--output", request_.folder, "DIR", folder_help);
  }

  void add_input(CLI::App* command) {
    add_repeated(command, "--input", request_.feeds.inputs, "[NAME=]FILE",
                 "A .npy, .pb, PNG or JPEG, or a folder of them; a longer first axis is a run of frames");
  }

  void add_frame_options(CLI::App* command) {
    add_whole(command, "--frames", request_.feeds.frames, 1, kMaxFrames,
              "How many frames; inputs repeat, and are seeded noise if none is given");
  }

  void add_normalization(CLI::App* command) {
    add_numbers(command, "--mean", request_.feeds.mean, "Taken from the input, for all channels or for each");
    add_numbers(command, "--std", request_.feeds.std, "Divides the input, after --mean");
  }

  void add_preparation(CLI::App* command) {
    Preparation& asked = request_.preparation;
    QuantizeOptions& options = asked.quantizing;
    command->option_defaults()->group("For a float model");
    add_repeated(command, "--calib", asked.calibration, "[NAME=]FILE",
                 "Frames to calibrate on: a .npy, an image, or a folder of them");
    add_optional(command, "--quant", asked.quant, "FILE",
                 "A quant config: ours, PPQ's, AIMET's, TensorRT's or onnxruntime's");
    add_optional(command, "--weights", asked.weights, "FILE",
                 "A safetensors file, of any variant, whose tensors replace the model's");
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

  void add_quantize_and_variants() {
    CLI::App* command = add_command("quantize", "Turn a float model into a QDQ model for tiles",
                                    [this] { return quantize_command(request_, config_); });
    add_optional(command, "MODEL", request_.source, "", "A float ONNX file")->required();
    add_optional(command, "-o,--output", request_.folder, "FILE",
                 "The model to write (default: MODEL.qdq.onnx, here)");
    add_optional(command, "--config", config_, "FILE",
                 "Where its quant config goes (default: beside it, as .quant.yaml)");
    add_repeated(command, "--shape", request_.feeds.shapes, "[NAME=]1x3x224x224",
                 "Fixes dynamic dimensions that no frames fix");
    add_normalization(command);
    add_preparation(command);

    command = add_command("variants", "Write safetensors weights as fp32, fp16, bf16, fp8, int8 and int4",
                          [this] { return variants_command(variants_, request_.progress); });
    command->add_option("--src", variants_.source, "The folder of model.safetensors")
        ->type_name("DIR")
        ->required();
    command->add_option("--out,-o", variants_.folder, "Where a folder for each variant goes")
        ->type_name("DIR")
        ->required();
    command->add_option("--variants", variants_.variants, "Only these, with spaces or commas between them")
        ->type_name("NAME");
    add_optional(command, "--version", variants_.version, "TEXT", "Goes into VERSION.txt and variants.json");
  }

  CLI::App* add_model_command(const std::string& name, const std::string& help,
                              Printed (*work)(const Request&)) {
    CLI::App* command = add_command(name, help, [this, work] { return work(request_); });
    if (name == "sim") {
      add_optional(command, "DIR", request_.source, "", "The folder that `map` wrote")->required();
    } else {
      add_optional(command, "MODEL", request_.source, "", "An ONNX file; without one, the built-in example");
      add_repeated(command, "--shape", request_.feeds.shapes, "[NAME=]1x3x224x224",
                   "Fixes dynamic dimensions that no input fixes");
      command->add_flag("--dump-graphs", request_.dump_graphs,
                        "Writes each graph, after each pass, to graphs/ for Graphviz");
      command->add_flag("--no-cache")
          ->description("Neither reads nor writes a mapping cache; this version keeps none");
    }
    if (name != "sim") add_preparation(command);
    add_normalization(command);
    add_input(command);
    add_chip_and_folder(
        command, name == "sim" ? "Where results go (default: DIR)" : "Where results go (default: out)");
    return command;
  }

  void add_model_commands() {
    CLI::App* run = add_model_command("run", "Convert, map, simulate and report", run_command);
    CLI::App* map =
        add_model_command("map", "Convert and map: write mapping.json and the program", map_command);
    CLI::App* sim = add_model_command("sim", "Simulate the program that `map` wrote", sim_command);
    CLI::App* infer =
        add_model_command("infer", "Run the model untiled on the host: the reference answer", infer_command);
    CLI::App* inspect = add_model_command(
        "inspect", "List each operator's shapes, MACs and parameters, and where it runs", inspect_command);
    for (CLI::App* command : {run, sim, infer}) {
      add_frame_options(command);
      add_optional(command, "--labels", request_.labels, "FILE",
                   "A class for each item of the input; prints top-1 accuracy");
    }
    for (CLI::App* command : {run, map, sim}) {
      command->add_flag("--timing-only", request_.timing_only,
                        "The same cycles without values; takes a float model, or one without weights");
    }
    for (CLI::App* command : {run, sim}) {
      command->add_flag("--trace", request_.trace,
                        "Writes trace.json for Perfetto, and trace.vcd for a waveform viewer");
      add_repeated(command, "--trace-tile", request_.trace_tiles, "X,Y",
                   "Traces only this tile; give it once for each");
      add_optional(command, "--trace-cycles", request_.trace_cycles, "FIRST:END", "Traces only these cycles");
    }
    run->add_flag("--verify", request_.verify, "Compares every output with that of `infer`");
    inspect->add_flag("--json", request_.json, "Prints JSON");
    add_optional(inspect, "--rules", request_.rules, "FILE", "MAC counts for custom operators");
  }

  void add_export_and_diff() {
    CLI::App* command = add_command("export", "Write weights, routing tables and test vectors for RTL",
                                    [this] { return export_command(request_); });
    add_optional(command, "DIR", request_.source, "", "The folder that `map` or `run` wrote")->required();
    add_optional(command, "-o,--output", request_.folder, "DIR", "Where the files go (default: DIR/export)");
    add_repeated(command, "--tile", request_.vector_units, "KEY",
                 "Adds test vectors for this unit of map_dict, as in 1,0,0,0");
    add_input(command);
    add_frame_options(command);
    add_normalization(command);
    CLI::App* diff = add_command("diff", "Show what changed between two runs",
                                 [this] { return diff_command(compared_[0], compared_[1]); });
    diff->add_option("A", compared_[0], "A result.json, or its folder")->required();
    diff->add_option("B", compared_[1], "Another")->required();
  }

  void add_noc() {
    CLI::App* command = add_command("noc", "Drive the mesh alone with synthetic traffic or a trace",
                                    [this] { return noc_command(request_, noc_); });
    add_chip_and_folder(command, "Writes noc.json there, and for several rates noc.svg");
    const auto read_share = [this](const std::string& text) {
      double& share = noc_.traffic.hotspot_share = parse_real(text).value_or(-1);
      require(share >= 0 && share <= 1, "--hotspot-share is '{}', but must be from 0 to 1", text);
    };
    const std::vector<CLI::Option*> synthetic = {
        command->add_option("--pattern", noc_.pattern,
                            "uniform (default), transpose, bitcomp, neighbour, hotspot or multicast"),
        add_numbers(command, "--rate,--rates", noc_.rates,
                    "Flits per node per cycle (default: 0.1); several give a curve"),
        add_whole(command, "--cycles", noc_.traffic.cycles, 1, kMaxCycles,
                  "Cycles to measure, after a warm-up (default: 10000)"),
        add_whole(command, "--seed", noc_.traffic.seed, 0, INT64_MAX, "Seeds the traffic (default: 0)"),
        add_whole(command, "--fanout", noc_.traffic.fanout, 1, kMaxMeshSide * kMaxMeshSide,
                  "Receivers of each multicast packet (default: 4)"),
        command
            ->add_option_function<std::string>(
                "--hotspot-share", read_share,
                "The share of hotspot packets that go to the middle node (default: 0.1)")
            ->type_name("X")};
    CLI::Option* trace = add_optional(command, "--trace", noc_.trace, "FILE",
                                      "Replays a CSV of cycle, source, destination and perhaps flits");
    for (CLI::Option* option : synthetic) trace->excludes(option);
    add_optional(command, "--plot", noc_.plot, "FILE", "Writes latency against rate as SVG");
    command->add_flag("--json", request_.json, "Prints JSON");
  }

  CLI::App app_;
  Request request_;
  NocRequest noc_;
  VariantsRequest variants_;
  std::optional<std::filesystem::path> config_;
  std::string listed_;
  std::array<std::string, 2> compared_;
  std::function<Printed()> command_;
};

}  // namespace

int run_command_line(const std::vector<std::string>& words, std::ostream& out, std::ostream& err) {
  const auto fail = [&](int status, const std::string& message) {
    err << "tilecast: " << printable(message) << '\n';
    return status;
  };
  try {
    return CommandLine().run(words, out, err);
  } catch (const InputError& error) {
    return fail(kBadInput, error.what());
  } catch (const CheckError& error) {
    return fail(kCheckFailed, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(kBadInput, fmt::format("{}: {}", error.path1().string(), error.code().message()));
  } catch (const std::bad_alloc&) {
    return fail(kBadInput, "out of memory; use a smaller model, input or mesh");
  } catch (const std::exception& error) {
    return fail(
        kCheckFailed,
        fmt::format("internal error: {}; please report it, with the command and its files", error.what()));
  }
}

}  // namespace tilecast
