#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <array>

#include "cli/options.hpp"
#include "cli/progress_bar.hpp"
#include "driver/commands.hpp"

namespace tilecast {
namespace {

constexpr int kCheckFailed = 1;
constexpr int kBadInput = 2;
constexpr int64_t kMaxSamples = 100'000'000;
constexpr int64_t kMaxCycles = 1'000'000'000;

class CommandLine {
 public:
  CommandLine()
      : app_("Maps an ONNX model to compute-in-memory tiles on a mesh, and simulates it.", "tilecast") {
    app_.set_version_flag("--version", "tilecast " TILECAST_VERSION);
    app_.require_subcommand(0, 1);
    add_model_commands();
    add_sweep_and_search();
    add_check_and_regress();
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
    if (!words.empty() && !words[0].starts_with('-')) require_command(words[0]);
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
    return printed.status;
  }

 private:
  void require_command(const std::string& word) const {
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) {
      if (command->get_name() == word) return;
      if (!command->get_group().empty()) names.push_back(command->get_name());
    }
    refuse("unknown command '{}'{}", word, did_you_mean(word, names, "; the commands are " + join(names)));
  }

  CLI::App* add_command(const std::string& name, const std::string& help, std::function<Printed()> work) {
    CLI::App* command =
        app_.add_subcommand(name, help)->callback([this, work = std::move(work)] { command_ = work; });
    add_run_options(command, request_);
    return command;
  }

  void add_folder(CLI::App* command, const std::string& help) {
    add_optional(command, "-o,--output", request_.folder, "DIR", help);
  }

  const SweepRequest& space() {
    sweep_.base = request_;
    for (const std::string& word : swept_) {
      const std::string ending = lower_case(std::filesystem::path(word).extension().string());
      const bool is_sweep = ending == ".yaml" || ending == ".yml" || ending == ".json";
      require(!is_sweep || !sweep_.file, "{}: a space has one YAML file; a chip goes after --arch", word);
      if (is_sweep) {
        sweep_.file = word;
      } else {
        sweep_.models.emplace_back(word);
      }
    }
    return sweep_;
  }

  void add_space_options(CLI::App* command) {
    constexpr int64_t kMaxJobs = 1024;
    command->add_option(
        "MODEL", swept_,
        "ONNX files, or a YAML file of the space, or both; without any, the built-in example");
    add_repeated(
        command, "--vary", sweep_.vary, "KEY=A,B",
        "Values of a chip key, weight_bits or activation_bits; or a range: 1..8, 0..1+0.25, 16..256x2");
    add_whole(command, "--seed", sweep_.seed, 0, UINT32_MAX, "Seeds the choice of points (default: 0)");
    add_repeated(command, "--limit", sweep_.limits, "FIGURE<=X",
                 "Keeps points beyond this off the front; >= is a least value");
    CLI::Option* jobs = add_whole(command, "--jobs,-j", sweep_.jobs, 1, kMaxJobs,
                                  "How many processes (default: one for each core)");
    add_optional(command, "--scheduler", sweep_.scheduler, "ADDRESS", "Runs the points on this Dask cluster")
        ->excludes(jobs);
    add_folder(command, "Where results go, and finished points are kept (default: out)");
  }

  void add_sweep_and_search() {
    CLI::App* command = add_command("sweep", "Run each point of a design space, and show the Pareto front",
                                    [this] { return sweep_command(space()); });
    add_space_options(command);
    add_whole(command, "--samples", sweep_.samples, 1, kMaxSamples,
              "Takes only this many points of the grid, at random");

    command =
        add_command("search", "Find the best chip of a design space for some models, within limits", [this] {
          search_.space = space();
          return search_command(search_);
        });
    add_space_options(command);
    add_optional(command, "--objective", search_.objective, "FIGURE",
                 "What the chip must be best in (default: frames_per_second)");
    add_whole(command, "--budget", search_.budget, 1, SearchRequest::kMaxBudget,
              "How many chips to simulate (default: 30)");
    add_numbers(command, "--model-weights", search_.model_weights,
                "How much each model counts in the objective (default: equally)");

    // A Dask worker runs this.
    command = add_command("point", "", [this] { return point_command(compared_[0]); })->group("");
    command->add_option("TASK", compared_[0])->required();
    command->parse_complete_callback([this] { request_.json = true; });
  }

  void add_check_and_regress() {
    CLI::App* command = add_command(
        "check",
        "Exit with 1 if a result is worse than its baseline, has more on the host, or its outputs changed",
        [this] { return check_command(compared_[0], compared_[1], tolerances_); });
    command->add_option("BASELINE", compared_[0], "A result.json, or its folder")->required();
    command->add_option("RESULT", compared_[1], "Another")->required();
    add_repeated(command, "--tolerance", tolerances_, "[FIGURE=]X%",
                 "How far latency, interval, tiles, energy or area may rise (default: 2%)");

    command = add_command("regress", "Run a suite of models and chips against stored baselines", [this] {
      regress_.base = request_;
      return regress_command(regress_);
    });
    add_optional(command, "SUITE", request_.source, "", "The suite's YAML file")->required();
    command->add_flag("--update", regress_.update, "Makes the results the new baselines");
    add_repeated(command, "--only", regress_.only, "NAME", "Runs only this case; give it once for each");
    add_optional(command, "--junit", regress_.junit, "FILE",
                 "Where the JUnit XML goes (default: DIR/junit.xml)");
    add_folder(command, "Where a folder for each case goes (default: out)");

    add_command("cache", "Show the mapping cache's folder and size", [this] {
      return cache_command(clears_);
    })->add_flag("--clear", clears_, "Empties it");
  }

  void add_quantize_and_variants() {
    CLI::App* command = add_command("quantize", "Turn a float model into a QDQ model for tiles",
                                    [this] { return quantize_command(request_, config_); });
    add_optional(command, "MODEL", request_.source, "", "A float ONNX file")->required();
    add_optional(command, "-o,--output", request_.folder, "FILE",
                 "The model to write (default: MODEL.qdq.onnx, here)");
    add_optional(command, "--config", config_, "FILE",
                 "Where its quant config goes (default: beside it, as .quant.yaml)");

    command = add_command("variants", "Write safetensors weights as fp32, fp16, bf16, fp8, int8 and int4",
                          [this] { return variants_command(variants_, request_.progress); });
    command->add_option("--src", variants_.source, "The folder of model.safetensors, or of its shards")
        ->type_name("DIR")
        ->required();
    command->add_option("--out,-o", variants_.folder, "Where a folder for each variant goes")
        ->type_name("DIR")
        ->required();
    command->add_option("--variants", variants_.variants, "Only these, with spaces or commas between them")
        ->type_name("NAME");
    add_optional(command, "--version", variants_.version, "TEXT", "Goes into VERSION.txt and variants.json");
  }

  void add_model_command(const std::string& name, const std::string& help, Printed (*work)(const Request&)) {
    CLI::App* command = add_command(name, help, [this, work] { return work(request_); });
    add_optional(command, "MODEL", request_.source, "", "An ONNX file; without one, the built-in example");
    add_folder(command, "Where results go (default: out)");
  }

  void add_model_commands() {
    add_model_command("run", "Convert, map, simulate and report", run_command);
    add_model_command("generate", "Run a decoder on a prompt, and then token after token", generate_command);
    add_model_command("map", "Convert and map: write mapping.json and the program", map_command);
    CLI::App* sim =
        add_command("sim", "Simulate the program that `map` wrote", [this] { return sim_command(request_); });
    add_optional(sim, "DIR", request_.source, "", "The folder that `map` wrote")->required();
    add_folder(sim, "Where results go (default: DIR)");
    add_model_command("infer", "Run the model untiled on the host: the reference answer", infer_command);
    add_model_command("inspect", "List each operator's shapes, MACs and parameters, and where it runs",
                      inspect_command);
  }

  void add_export_and_diff() {
    CLI::App* command = add_command("export", "Write weights, routing tables and test vectors for RTL",
                                    [this] { return export_command(request_); });
    add_optional(command, "DIR", request_.source, "", "The folder that `map` or `run` wrote")->required();
    add_folder(command, "Where the files go (default: DIR/export)");
    CLI::App* diff = add_command("diff", "Show what changed between two runs", [this] {
      return request_.folder ? diff_command(compared_[0], compared_[1], *request_.folder)
                             : diff_command(compared_[0], compared_[1]);
    });
    add_folder(diff, "Writes the same there as a page, diff.html");
    diff->add_option("A", compared_[0], "A result.json, or its folder")->required();
    diff->add_option("B", compared_[1], "Another")->required();
  }

  void add_noc() {
    CLI::App* command = add_command("noc", "Drive the mesh alone with synthetic traffic or a trace",
                                    [this] { return noc_command(request_, noc_); });
    add_folder(command, "Writes noc.json there, and for several rates noc.svg");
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
  }

  CLI::App app_;
  Request request_;
  NocRequest noc_;
  VariantsRequest variants_;
  SweepRequest sweep_;
  SearchRequest search_;
  std::vector<std::string> swept_;
  RegressRequest regress_;
  std::vector<std::string> tolerances_;
  bool clears_ = false;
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
  } catch (const Interrupted& error) {
    return fail(kCheckFailed, error.what());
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
