// The commands, as functions. Each throws InputError for bad input, and CheckError for a stall or a failed
// check.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "arch/keys.hpp"
#include "driver/pipeline.hpp"
#include "driver/stored.hpp"
#include "sim/measure.hpp"
#include "sim/network/traffic_types.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace tilecast {

/// Each command reads the fields that its options name.
struct Request {
  /// A model; for `sim`, the folder that `map` wrote. Absent for the built-in example.
  std::optional<std::filesystem::path> source;
  std::optional<std::string> arch;
  std::vector<std::string> settings;
  FeedOptions feeds;
  std::optional<std::filesystem::path> labels;
  /// "out" if absent; for `sim`, its source; for `noc` and `inspect`, no files are written.
  std::optional<std::filesystem::path> folder;
  bool timing_only = false;
  bool verify = false;
  bool dump_graphs = false;
  bool json = false;
  std::optional<std::filesystem::path> rules;
  bool trace = false;
  /// As the user wrote them: "3,4" and "1000:5000". Either implies `trace`.
  std::vector<std::string> trace_tiles;
  std::optional<std::string> trace_cycles;
  /// The keys of the units for which `export` writes test vectors.
  std::vector<std::string> vector_units;
  /// The command line, for the report.
  std::vector<std::string> words;
  Progress progress;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  Preparation preparation;
  bool no_cache = false;
  /// What reading it from YAML found doubtful. The command passes these on.
  std::vector<std::string> warnings;
  /// Whether `run` also simulates the likely remedies and savings.
  bool advise = false;
  /// For `generate`: the prompt's file, how many tokens are to follow it, those that end the text, and the
  /// lengths to time.
  std::optional<std::filesystem::path> tokens;
  std::optional<int64_t> new_tokens;
  std::vector<int64_t> stops;
  std::vector<int64_t> contexts;
};

struct NocRequest {
  std::string pattern = "uniform";
  /// Its pattern and its rate are taken from the fields beside it.
  SyntheticTraffic traffic;
  std::vector<double> rates;
  std::optional<std::filesystem::path> trace;
  std::optional<std::filesystem::path> plot;
};

struct VariantsRequest {
  std::filesystem::path source;
  std::filesystem::path folder;
  /// All, if empty.
  std::vector<std::string> variants;
  std::optional<std::string> version;
};

struct SweepRequest {
  /// What every point has in common. With no models, the built-in example is swept.
  Request base;
  std::vector<std::filesystem::path> models;
  /// A sweep's YAML. What is given beside it wins.
  std::optional<std::filesystem::path> file;
  /// "KEY=A,B" or "KEY=16..256x2"; "area_mm2<=50".
  std::vector<std::string> vary;
  std::vector<std::string> limits;
  std::optional<int64_t> samples;
  std::optional<int64_t> seed;
  /// One for each core, if absent.
  std::optional<int64_t> jobs;
  /// The address of a Dask scheduler, and the Python that has `distributed`.
  std::optional<std::string> scheduler;
  std::optional<std::string> python;
};

struct SearchRequest {
  static constexpr int64_t kMaxBudget = 10'000;

  /// All of it but `samples` is read.
  SweepRequest space;
  /// frames_per_second, if absent.
  std::optional<std::string> objective;
  /// How many chips may be simulated; 30 if absent.
  std::optional<int64_t> budget;
  /// One for each model, in the objective's geometric mean. They are equal if it is empty.
  std::vector<double> model_weights;
};

struct RegressRequest {
  /// Of this, `source` is the suite; `folder`, `no_cache` and `progress` are read too.
  Request base;
  bool update = false;
  std::optional<std::filesystem::path> junit;
  /// Names of cases. All, if empty.
  std::vector<std::string> only;
};

/// What a command prints.
struct Printed {
  std::string out;
  /// For stderr, where `out` is for a program to read.
  std::vector<std::string> warnings;
  /// The exit status: 1 if a check failed, and 2 if part of the work had bad input.
  int status = 0;
};

Printed run_command(const Request& request);
/// The same as `run_command`, for a request that has tokens.
Printed generate_command(const Request& request);
Printed map_command(const Request& request);
Printed sim_command(const Request& request);
/// What `map` writes, and what `sim` does, for a program that is in memory.
Printed save_program(const Request& request, const Program& program,
                     const std::vector<std::string>& notes = {});
Printed sim_program(const Request& request, StoredProgram stored, const std::vector<std::string>& notes = {});
Printed infer_command(const Request& request);
Printed inspect_command(const Request& request);
Printed export_command(const Request& request);
/// `request.folder` is the ONNX file to write. The config goes beside it, unless `config` is given.
Printed quantize_command(const Request& request, const std::optional<std::filesystem::path>& config = {});
Printed variants_command(const VariantsRequest& request, const Progress& progress = {});
/// Each is a result.json, or the folder that holds one.
Printed diff_command(const std::filesystem::path& before, const std::filesystem::path& after);
/// The same, and diff.html in `folder`.
Printed diff_command(const std::filesystem::path& before, const std::filesystem::path& after,
                     const std::filesystem::path& folder);
/// Each tolerance is "2%" or "FIGURE=2%".
Printed check_command(const std::filesystem::path& baseline, const std::filesystem::path& result,
                      const std::vector<std::string>& tolerances = {});
Printed regress_command(const RegressRequest& request);
Printed sweep_command(const SweepRequest& request);
/// Its status is 1 if no chip that it simulated is within the limits.
Printed search_command(const SearchRequest& request);
/// One point of a sweep on another machine, from the files that the sweep sent.
Printed point_command(const std::filesystem::path& task);
Printed cache_command(bool clears);
Printed noc_command(const Request& request, const NocRequest& noc);

/// The manual's table of operators, in Markdown.
std::string operators_table();

Cache cache_of(const Request& request);
/// The first step of `run`, `map` and `infer`.
Workload convert_request(const Request& request, Purpose purpose);
/// As `load_workload` takes it.
Preparation preparation_of(const Request& request);
/// The files that a request reads, besides those of its model and its feeds.
std::vector<std::filesystem::path> request_paths(const Request& request);

}  // namespace tilecast
