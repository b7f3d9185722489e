#include "report/html/sweep_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "report/escape.hpp"
#include "report/html/page.hpp"
#include "report/json/json.hpp"
#include "report/notes.hpp"
#include "report/text/table.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace embedded {
std::string_view sweep_html();
std::string_view sweep_js();
}  // namespace embedded

namespace {

/// On the terminal, of each kind of row.
constexpr int64_t kShown = 20;

/// Less is better in each.
std::array<double, 5> aims_of(const PointResult& result) {
  const auto of = [&](const char* name) { return result.number(name).value_or(0); };
  const double exactness =
      result.number("accuracy").value_or(result.number("analog.snr_db").value_or(HUGE_VAL));
  return {of("latency_us"), -of("frames_per_second"), of("energy_uj"), of("area_mm2"), -exactness};
}

std::string status_of(const SweepRow& row) {
  std::string status = row.is_ok() ? "ok" : row.result.error.empty() ? row.excess : row.result.error;
  std::ranges::replace(status, '\n', ' ');
  return status;
}

std::string cell_of(const SweepRow& row, const std::string& name) {
  return row.result.figures.contains(name) ? row.result.figures.at(name) : "";
}

/// A number stays one for a spreadsheet, minus sign and all.
std::string csv_cell(const std::string& text) {
  return text.empty() || std::isfinite(parse_real(text).value_or(NAN)) ? text : csv_text(valid_utf8(text));
}

}  // namespace

void mark_differing_chips(SweepTable& table) {
  std::map<std::vector<std::string>, std::set<std::string>> chips;
  for (const SweepRow& row : table.rows) {
    if (row.result.error.empty()) chips[row.values].insert(cell_of(row, "chip"));
  }
  std::set<std::vector<std::string>> differing;
  for (SweepRow& row : table.rows) {
    if (!row.result.error.empty()) continue;
    const bool differs = chips[row.values].size() > 1;
    row.result.figures["chip_differs"] = differs ? "true" : "false";
    if (!differs) continue;
    differing.insert(row.values);
    std::string& notes = row.result.figures["notes"];
    notes += fmt::format("{}the mesh or the buffers differ between models: {}", notes.empty() ? "" : "; ",
                         join({chips[row.values].begin(), chips[row.values].end()}));
  }
  if (!differing.empty())
    table.notes.push_back(
        fmt::format("at {} of the points the models ran on chips of different sizes, as the columns chip and "
                    "chip_differs show; "
                    "to compare them on one chip, set mesh and tile.buffer_kib in place of auto",
                    differing.size()));
}

void mark_pareto_front(std::vector<SweepRow>& rows) {
  using Aims = std::array<double, 5>;
  std::vector<std::pair<Aims, SweepRow*>> sorted;
  for (SweepRow& row : rows) {
    if (row.is_ok() && cell_of(row, "problems").empty()) sorted.emplace_back(aims_of(row.result), &row);
  }
  // Whatever beats a row now comes before it, and is on the front or is beaten by one that is.
  std::ranges::sort(sorted);
  std::map<std::string, std::vector<Aims>> fronts;
  for (const auto& entry : sorted) {
    std::vector<Aims>& front = fronts[entry.second->model];
    entry.second->is_on_front = std::ranges::none_of(front, [&](const Aims& other) {
      return other != entry.first && std::ranges::equal(other, entry.first, std::less_equal<>());
    });
    if (entry.second->is_on_front) front.push_back(entry.first);
  }
}

std::string sweep_csv(const SweepTable& table) {
  std::vector<std::string> figures = figure_names();
  figures.insert(figures.end(), remark_names().begin(), remark_names().end());
  std::string text;
  for (const std::string& key : table.keys) text += key + ",";
  text += "model,status,pareto," + join(figures, ",") + ",command\n";
  for (const SweepRow& row : table.rows) {
    for (const std::string& value : row.values) text += csv_cell(value) + ",";
    text += fmt::format("{},{},{},", csv_text(row.model),
                        row.is_ok() ? "ok" : csv_text(valid_utf8(status_of(row))), row.is_on_front);
    for (const std::string& name : figures) text += csv_cell(cell_of(row, name)) + ",";
    text += csv_text(row.command) + "\n";
  }
  return text;
}

std::string sweep_page(const SweepTable& table) {
  Json data = {{"keys", table.keys}, {"notes", table.notes}, {"points", Json::array()}};
  for (const SweepRow& row : table.rows) {
    Json point = {{"values", row.values},           {"model", row.model},
                  {"status", status_of(row)},       {"pareto", row.is_on_front},
                  {"command", row.command},         {"bottleneck", cell_of(row, "bottleneck.name")},
                  {"notes", cell_of(row, "notes")}, {"problems", cell_of(row, "problems")},
                  {"chip", cell_of(row, "chip")}};
    for (const char* name :
         {"latency_us", "frames_per_second", "energy_uj", "area_mm2", "accuracy", "tiles_used", "tops_per_w",
          "power_w", "peak_power_w", "power_w_per_mm2", "energy_delay_uj_us"}) {
      if (const std::optional<double> number = row.result.number(name)) point[name] = *number;
    }
    data["points"].push_back(std::move(point));
  }
  return html_page("tilecast sweep", embedded::sweep_html(), data, embedded::sweep_js());
}

std::string sweep_summary(const SweepTable& table) {
  const bool has_accuracy = std::ranges::any_of(
      table.rows, [](const SweepRow& row) { return row.result.figures.contains("accuracy"); });
  std::vector<std::string> headings = {"model"};
  for (const std::string& key : table.keys) headings.push_back(">" + key);
  std::vector<std::string> figures = {"latency_us", "frames_per_second", "energy_uj", "area_mm2", "power_w"};
  if (has_accuracy) figures.emplace_back("accuracy");
  for (const std::string& name : figures) headings.push_back(">" + name);
  Table front(headings);
  int64_t on_front = 0;
  std::map<std::string, int64_t> failures;
  for (const SweepRow& row : table.rows) {
    if (!row.is_ok()) ++failures[row.result.error.empty() ? "beyond a limit" : status_of(row)];
    if (!row.is_on_front || ++on_front > kShown) continue;
    std::vector<std::string> cells = {row.model};
    cells.insert(cells.end(), row.values.begin(), row.values.end());
    for (const std::string& name : figures) {
      const double number = row.result.number(name).value_or(0);
      cells.push_back(number < 1000 ? fmt::format("{:.4g}", number) : with_commas(std::llround(number)));
    }
    front.add(std::move(cells));
  }
  std::string text = on_front == 0 ? "" : front.text() + "\n";
  text += fmt::format("{} of {} points are ok, and {} on the Pareto front{}\n",
                      std::ranges::count_if(table.rows, &SweepRow::is_ok), table.rows.size(), on_front,
                      on_front > kShown ? fmt::format("; the first {} are above", kShown) : "");
  int64_t listed = 0;
  for (const auto& [why, count] : failures)
    text += ++listed <= kShown ? fmt::format("{} not ok: {}\n", count, why) : "";
  return text + notes_text(table.notes);
}

std::vector<std::string> sweep_warnings(const SweepTable& table) {
  std::vector<std::string> warnings;
  for (const SweepRow& row : table.rows) {
    std::string point = row.model;
    for (size_t key = 0; key < table.keys.size(); ++key)
      point += fmt::format(" {}={}", table.keys[key], row.values[key]);
    if (const std::string problems = cell_of(row, "problems"); !problems.empty())
      warnings.push_back(fmt::format("{} is off the front for {}", point, problems));
    if (row.is_on_front && cell_of(row, "notes").find(kMayOverflow) != std::string::npos)
      warnings.push_back(
          fmt::format("{} is on the front, but its {}; give --input to find out", point, kMayOverflow));
    if (row.is_on_front && cell_of(row, "notes").find(kErrorUnknown) != std::string::npos)
      warnings.push_back(
          fmt::format("{} is on the front, but {}; give --input to weigh that", point, kErrorUnknown));
  }
  if (const int64_t more = std::ssize(warnings) - kShown; more > 0) {
    warnings.resize(kShown);
    warnings.push_back(
        fmt::format("and {} more such points: see the problems and notes in results.csv", more));
  }
  return warnings;
}

}  // namespace tilecast
