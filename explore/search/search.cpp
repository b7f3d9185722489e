// Turns the strategy's chips into points of each model, and their figures into its scores.
#include <cmath>

#include "explore/search/strategy.hpp"
#include "explore/sweep/runner.hpp"
#include "report/html/sweep_page.hpp"
#include "report/text/chip_yaml.hpp"
#include "report/text/sweep_text.hpp"

namespace tilecast {
namespace {

constexpr const char* kBestFile = "best.yaml";
constexpr const char* kFrontFile = "front.csv";
constexpr const char* kEffectsFile = "keys.csv";
constexpr int64_t kDefaultBudget = 30;

/// How far, as a logarithm, the estimate of a figure may be from its simulation.
double doubt_of(const std::string& figure) {
  if (figure == "area_mm2" || figure.starts_with("macs.") || figure == "against_float.snr_db") return 0;
  return figure == "accuracy" || figure == "analog.snr_db" ? 1 : 0.15;
}

double room_under(const Limit& limit, double number) {
  // Far from a limit, only the side matters.
  constexpr double kFar = 3;
  const bool holds = limit.is_least ? number >= limit.bound : number <= limit.bound;
  const double apart = std::abs(log_of(limit.figure, number) - log_of(limit.figure, limit.bound));
  return std::clamp(apart, 0.01, kFar) * (holds ? 1 : -1);
}

std::vector<std::string> chip_without_name(const Request& request) {
  return arch_words(load_chip(request.arch, request.settings),
                    [](const Key& key) { return key.name != "name"; });
}

class Search {
 public:
  explicit Search(const SearchRequest& request)
      : progress_(request.space.base.progress),
        space_(space_of(request)),
        budget_(space_.budget.value_or(kDefaultBudget)),
        runner_(request.space, space_, {kSweepFile, kReportFile, kBestFile, kFrontFile, kEffectsFile}),
        table_(space_.empty_table()),
        facts_{.objective = space_.objective.value_or("frames_per_second")} {
    for (const Request& model : space_.models) {
      require(chip_without_name(model) == chip_without_name(space_.models[0]),
              "a search finds one chip for all models, so give arch and set at the top of the file, and not "
              "for one model");
      std::vector<std::string> figures = {facts_.objective};
      for (const Limit& limit : table_.limits) figures.push_back(limit.figure);
      require(model.labels || std::ranges::count(figures, "accuracy") == 0,
              "accuracy needs --input and --labels, for each model");
      require(!model.timing_only || std::ranges::count(figures, "analog.snr_db") == 0,
              "analog.snr_db needs values, and so --input");
    }
  }

  Printed run() {
    std::vector<std::vector<std::string>> values;
    for (const Axis& axis : space_.axes) values.push_back(axis.values);
    std::vector<double> doubts = {doubt_of(facts_.objective)};
    for (const Limit& limit : table_.limits) doubts.push_back(doubt_of(limit.figure));
    const Grid grid(values);
    Strategy strategy(grid, doubts, budget_, space_.seed.value_or(0));
    facts_.space_size = grid.size();
    most_screened_ = strategy.most_screened();
    strategy.run([&](const std::vector<Picks>& chips) { return screen(chips); },
                 [&](const std::vector<Picks>& chips) { return simulate(chips); });
    ResultFolder* folder = runner_.folder();
    if (folder == nullptr || table_.rows.empty())
      refuse("none of the {} chips that were screened can run; the first because {}", facts_.screened,
             first_fault_);
    for (size_t score = 0; score < doubts.size(); ++score) facts_.effects.push_back(strategy.effects(score));
    return report(*folder);
  }

 private:
  std::vector<Point> points_of(const std::vector<Picks>& chips) {
    std::vector<Point> points;
    for (const Picks& picks : chips) {
      std::vector<std::string> values;
      for (size_t axis = 0; axis < picks.size(); ++axis)
        values.push_back(space_.axes[axis].values[picks[axis]]);
      for (size_t model = 0; model < space_.models.size(); ++model)
        points.push_back({model, values, sizes_[picks]});
    }
    return points;
  }

  std::vector<SweepRow> run_points(const std::vector<Point>& points, Depth depth) {
    const size_t models = space_.models.size();
    const int64_t before = facts_.screened + static_cast<int64_t>(table_.rows.size() / models);
    return runner_.run(points, depth, [&](size_t done) {
      if (progress_)
        progress_("points", static_cast<double>(before + static_cast<int64_t>(done / models)),
                  most_screened_ + budget_);
    });
  }

  /// What the estimate of one model chose for the sizes that are `auto`, or the greatest of several.
  static std::vector<std::string> greatest_sizes(std::span<const SweepRow> rows) {
    std::map<std::string, int64_t> sizes;
    for (const SweepRow& row : rows) {
      for (const auto& [name, text] : row.result.figures) {
        if (!name.starts_with(kSizePrefix)) continue;
        int64_t& size = sizes[name.substr(kSizePrefix.size())];
        size = std::max(size, parse_integer(text).value_or(0));
      }
    }
    std::vector<std::string> settings;
    for (const auto& [key, size] : sizes) settings.push_back(fmt::format("{}={}", key, size));
    return settings;
  }

  /// A model that would have chosen smaller sizes than the chip has is estimated again.
  std::vector<Scores> screen(const std::vector<Picks>& chips) {
    const size_t models = space_.models.size();
    std::vector<Point> points = points_of(chips);
    std::vector<SweepRow> rows = run_points(points, Depth::kEstimate);
    std::vector<size_t> resized;
    std::vector<Point> again;
    for (size_t chip = 0; chip < chips.size(); ++chip) {
      const std::span own(&rows[chip * models], models);
      if (!std::ranges::all_of(own, [](const SweepRow& row) { return row.result.error.empty(); })) continue;
      const std::vector<std::string>& sizes = sizes_[chips[chip]] = greatest_sizes(own);
      for (size_t row = chip * models; row < (chip + 1) * models; ++row) {
        if (greatest_sizes({&rows[row], 1}) == sizes) continue;
        resized.push_back(row);
        again.emplace_back(points[row]).sizes = sizes;
      }
    }
    const std::vector<SweepRow> better = runner_.run(again, Depth::kEstimate, [](size_t) {});
    for (size_t index = 0; index < better.size(); ++index) rows[resized[index]] = better[index];
    std::vector<Scores> scores = scores_of(rows, Depth::kEstimate);
    facts_.screened += std::ssize(chips);
    facts_.unsound += std::ranges::count(scores, false, &Scores::is_sound);
    for (const SweepRow& row : rows) {
      if (first_fault_.empty()) first_fault_ = row.result.error + row.result.text("problems");
    }
    return scores;
  }

  std::vector<Scores> simulate(const std::vector<Picks>& chips) {
    const std::vector<Point> points = points_of(chips);
    std::vector<SweepRow> rows = run_points(points, Depth::kSimulation);
    for (SweepRow& row : rows) {
      if (row.is_ok() && !row.result.number(facts_.objective))
        row.excess = fmt::format("it has no {} to compare", facts_.objective);
    }
    extend(table_.rows, rows);
    extend(simulated_, points);
    return scores_of(rows, Depth::kSimulation);
  }

  std::vector<Scores> scores_of(const std::vector<SweepRow>& rows, Depth depth) const {
    const size_t models = space_.models.size();
    std::vector<Scores> all;
    for (size_t first = 0; first < rows.size(); first += models) {
      std::vector<const SweepRow*> own;
      for (size_t row = first; row < first + models; ++row) own.push_back(&rows[row]);
      Scores& scores = all.emplace_back();
      const std::optional<double> mean = joint_figure(own, table_.model_weights, facts_.objective);
      if (std::ranges::any_of(own, [](const SweepRow* row) { return !row->result.error.empty(); }) ||
          (!mean && depth == Depth::kSimulation))
        continue;
      scores.is_sound =
          std::ranges::all_of(own, [](const SweepRow* row) { return row->result.text("problems").empty(); });
      scores.values = {mean ? log_of(facts_.objective, *mean) * (is_more_better(facts_.objective) ? 1 : -1)
                            : 0};
      for (const Limit& limit : table_.limits) {
        double& room = scores.values.emplace_back(HUGE_VAL);
        for (const SweepRow* row : own) {
          const std::optional<double> number = row->result.number(limit.figure);
          room = std::min(room, number ? room_under(limit, *number) : depth == Depth::kEstimate ? 0 : -1);
        }
      }
    }
    return all;
  }

  Printed report(ResultFolder& folder) {
    table_.notes = runner_.notes();
    if (facts_.unsound > 0)
      table_.notes.push_back(
          fmt::format("{} of the screened chips were left out, since they cannot run or have a problem; the "
                      "first because {}",
                      facts_.unsound, first_fault_));
    table_.search = facts_;
    mark_differing_chips(table_);
    mark_fronts(table_);
    const JointRow* best = table_.best();
    folder.append(kSweepFile, sweep_csv(table_));
    folder.append(kFrontFile, front_csv(table_));
    folder.append(kEffectsFile, effects_csv(table_));
    folder.append(kReportFile, sweep_page(table_));
    folder.supersede({kBestFile});
    if (best != nullptr) {
      const Request request = runner_.request_of(simulated_[best->rows.front()]);
      folder.append(kBestFile, best_comment(table_) + chip_yaml(load_chip(request.arch, request.settings)));
    }
    folder.commit();
    Printed printed{.warnings = runner_.warnings(), .status = best != nullptr ? 0 : 1};
    extend(printed.warnings, sweep_warnings(table_));
    if (best == nullptr)
      printed.warnings.emplace_back(
          "no chip that was simulated is sound and within the limits, so there is no best.yaml");
    if (runner_.known() > 0)
      table_.notes.push_back(
          fmt::format("{} points were simulated already, in this folder", runner_.known()));
    printed.out = fmt::format("{}results are in {}\n", search_summary(table_), folder.path().string());
    return printed;
  }

  Progress progress_;
  Space space_;
  int64_t budget_;
  PointRunner runner_;
  SweepTable table_;
  SearchFacts facts_;
  int64_t most_screened_ = 0;
  /// For each screened chip, the settings of what its keys leave `auto`.
  std::map<Picks, std::vector<std::string>> sizes_;
  /// One for each row of the table.
  std::vector<Point> simulated_;
  std::string first_fault_;
};

}  // namespace

Printed search_command(const SearchRequest& request) { return Search(request).run(); }

}  // namespace tilecast
