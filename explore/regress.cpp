// Runs a suite of cases against their baselines.
#include <algorithm>
#include <set>
#include <utility>

#include "driver/commands/job.hpp"
#include "driver/files/result_folder.hpp"
#include "driver/request_text.hpp"
#include "driver/stored.hpp"
#include "explore/limits.hpp"
#include "report/text/suite_report.hpp"
#include "support/files.hpp"
#include "support/yaml.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxSuiteBytes = 1 << 22;

struct Case {
  std::string name;
  Request request;
  Tolerances tolerances;
  Limits limits;
};

struct Suite {
  fs::path baselines;
  std::vector<Case> cases;
};

/// What a suite and each of its cases may both have. A list of chips is left for the caller.
void read_shared(Case& one, const std::vector<YamlEntry>& entries, const fs::path& folder,
                 std::vector<YamlEntry>& chips) {
  for (const YamlEntry& entry : entries) {
    if (entry.key == "arch") chips = entry.value.IsSequence() ? entry.items() : std::vector<YamlEntry>();
    if (entry.key == "limits") one.limits.set(entry);
    if (entry.key != "tolerance") continue;
    for (const YamlEntry& item : entry.value.IsMap() ? entry.entries() : std::vector{entry}) {
      const std::string text =
          (entry.value.IsMap() && item.key != "default" ? item.key + "=" : "") + item.word();
      at_place(fmt::format("line {}", item.line), [&] { one.tolerances.set(text); });
    }
  }
  std::vector<YamlEntry> others;
  std::ranges::copy_if(entries, std::back_inserter(others), [](const YamlEntry& entry) {
    return entry.key != "arch" || !entry.value.IsSequence();
  });
  read_request(one.request, others, folder);
}

void add_cases(Suite& suite, Case one, std::vector<YamlEntry> chips, const YamlEntry& item,
               const fs::path& folder) {
  const std::vector<YamlEntry> entries = item.entries(request_keys({"name", "tolerance", "limits"}));
  read_shared(one, entries, folder, chips);
  const auto name = std::ranges::find(entries, "name", &YamlEntry::key);
  one.name = name != entries.end() ? name->word() : one.request.source.value_or("example").stem().string();
  const auto add = [&](const Case& made) {
    const auto is_safe = [](char letter) {
      return std::isalnum(static_cast<uint8_t>(letter)) != 0 || static_cast<uint8_t>(letter) > INT8_MAX ||
             std::string_view("_-.+@ ").find(letter) != std::string_view::npos;
    };
    require(!made.name.empty() && made.name[0] != '.' && std::ranges::all_of(made.name, is_safe) &&
                valid_utf8(made.name) == made.name,
            "line {}: the case '{}' names a file, so give it a name of letters, digits, spaces and _-.+@",
            item.line, made.name);
    require(
        std::ranges::none_of(
            suite.cases, [&](const Case& other) { return lower_case(other.name) == lower_case(made.name); }),
        "line {}: two cases are called '{}'; give each a name", item.line, made.name);
    suite.cases.push_back(made);
  };
  if (chips.empty()) add(one);
  for (const YamlEntry& chip : chips) {
    Case on_chip = one;
    on_chip.name += "@" + fs::path(chip.word()).stem().string();
    read_request(on_chip.request, {{"arch", chip.value, chip.line}}, folder);
    add(on_chip);
  }
}

Suite read_suite(const fs::path& path) {
  const fs::path folder = path.parent_path();
  const std::vector<YamlEntry> entries =
      yaml_root(read_file(path, kMaxSuiteBytes))
          .entries(request_keys({"baselines", "tolerance", "limits", "cases"}));
  Suite suite{folder / "baselines"};
  Case shared;
  std::vector<YamlEntry> chips;
  read_shared(shared, entries, folder, chips);
  for (const YamlEntry& entry : entries) {
    if (entry.key == "baselines") suite.baselines = folder / entry.word();
    for (const YamlEntry& item : entry.key == "cases" ? entry.items() : std::vector<YamlEntry>())
      add_cases(suite, shared, chips, item, folder);
  }
  require(!suite.cases.empty(), "it has no cases; list them under `cases:`");
  return suite;
}

void write_file(const fs::path& path, const std::string& text, const fs::path& suite) {
  ResultFolder folder(folder_of(path), {suite});
  folder.append(path.filename(), text);
  folder.commit();
}

class SuiteRunner {
 public:
  explicit SuiteRunner(const RegressRequest& request)
      : request_(request),
        path_(request.base.source.value_or("")),
        folder_(request.base.folder.value_or("out")),
        suite_(at_place(valid_utf8(path_.string()), [&] { return read_suite(path_); })) {
    std::vector<std::string> names;
    for (const Case& one : suite_.cases) names.push_back(one.name);
    for (const std::string& name : request.only) {
      if (std::ranges::count(names, name) == 0)
        refuse("--only {}: the suite has no such case{}", name,
               did_you_mean(name, names, "; it has " + some_names(names)));
    }
    if (!request.only.empty())
      std::erase_if(suite_.cases,
                    [&](const Case& one) { return std::ranges::count(request.only, one.name) == 0; });
  }

  Printed run() {
    std::vector<CaseReport> reports;
    for (const Case& one : suite_.cases) {
      reports.push_back(run_case(one));
      if (request_.base.progress)
        request_.base.progress("cases", static_cast<double>(reports.size()), std::ssize(suite_.cases));
    }
    const fs::path junit = request_.junit.value_or(folder_ / "junit.xml");
    write_file(junit, junit_xml(valid_utf8(path_.stem().string()), reports), path_);
    const auto good = std::ranges::count_if(reports, [&](const CaseReport& report) {
      return report.error.empty() && !report.comparison.fails();
    });
    const std::string outcome =
        request_.update ? "baselines are written to " + suite_.baselines.string() : "cases pass";
    return {fmt::format("{}\n{} of {} {}; the runs are in {}, and JUnit XML in {}\n", suite_table(reports),
                        good, reports.size(), outcome, folder_.string(), junit.string()),
            warnings_,
            had_bad_input_               ? 2
            : good < std::ssize(reports) ? 1
                                         : 0};
  }

 private:
  fs::path baseline_of(const Case& one) const { return suite_.baselines / (one.name + ".json"); }

  /// A baseline that is missing or damaged is reported when the case is judged.
  static bool is_from_before_cost_models(const fs::path& baseline) {
    try {
      return lacks_cost_model(load_result(baseline));
    } catch (const InputError&) {
      return false;
    }
  }

  CaseReport run_case(const Case& one) {
    CaseReport report{one.name};
    Request request = one.request;
    const bool keeps_flat = !request_.update && is_from_before_cost_models(baseline_of(one));
    if (keeps_flat) request.settings.emplace_back("cost_model=flat");
    request.words = command_words("run", request);
    request.folder = folder_ / one.name;
    request.no_cache = request_.base.no_cache;
    request.started = std::chrono::steady_clock::now();
    try {
      add_new(warnings_, std::exchange(request.warnings, {}));
      for (const std::string& warning : run_command(request).warnings)
        warnings_.push_back(one.name + ": " + warning);
      judge(report, one, load_result(folder_ / one.name));
      if (keeps_flat)
        report.comparison.notes.emplace_back(
            "its baseline is from before there were cost models, so it ran with cost_model: flat, as that "
            "did; --update moves it to the chip's own");
    } catch (const InputError& error) {
      report.error = error.what();
      had_bad_input_ = true;
    } catch (const CheckError& error) {
      report.error = error.what();
    }
    report.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - request.started).count();
    return report;
  }

  void judge(CaseReport& report, const Case& one, const NamedResult& result) const {
    const fs::path baseline = baseline_of(one);
    std::vector<Change>& changes = report.comparison.changes;
    if (request_.update) {
      try {
        report.comparison = compare_results(load_result(baseline), result, one.tolerances);
      } catch (const InputError&) {
        changes = {{.verdict = "new"}};
      }
      for (Change& change : changes) change.fails = false;
    } else {
      if (!fs::exists(baseline))
        throw CheckError(fmt::format("there is no {}; write it with --update", baseline.string()));
      report.comparison = compare_results(load_result(baseline), result, one.tolerances);
    }
    for (const std::string& excess : one.limits.exceeded_by(PointResult::of(result.json)))
      changes.push_back({.figure = "a limit", .verdict = "BROKEN: " + excess, .fails = true});
    if (request_.update && !report.comparison.fails()) write_file(baseline, baseline_text(result), path_);
  }

  const RegressRequest& request_;
  fs::path path_;
  fs::path folder_;
  Suite suite_;
  bool had_bad_input_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace

Printed regress_command(const RegressRequest& request) { return SuiteRunner(request).run(); }

}  // namespace tilecast
