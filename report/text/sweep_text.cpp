#include "report/text/sweep_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/escape.hpp"
#include "report/notes.hpp"
#include "report/text/table.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// On the terminal, of each kind of row.
constexpr int64_t kShownRows = 20;

/// A number stays one for a spreadsheet, minus sign and all.
std::string csv_cell(const std::string& text) {
  return text.empty() || std::isfinite(parse_real(text).value_or(NAN)) ? text : csv_text(valid_utf8(text));
}

std::string rows_csv(const SweepTable& table, const std::vector<const SweepRow*>& rows) {
  // A column keeps its place from release to release, so later figures follow the command.
  const auto later = std::ranges::find(figure_names(), "bytes_between_dies");
  std::vector<std::string> figures(figure_names().begin(), later);
  extend(figures, remark_names());
  const std::vector<std::string> later_figures(later, figure_names().end());
  std::string text;
  for (const std::string& key : table.keys) text += key + ",";
  text += fmt::format("model,status,pareto,{},command,joint_pareto,objective,best,{}\n", join(figures, ","),
                      join(later_figures, ","));
  const JointRow* best = table.best();
  for (const SweepRow* row : rows) {
    const JointRow& chip = table.chips[row->chip];
    for (const std::string& value : row->values) text += csv_cell(value) + ",";
    text += fmt::format("{},{},{},", csv_text(row->model),
                        row->is_ok() ? "ok" : csv_text(valid_utf8(row->status())), row->is_on_front);
    for (const std::string& name : figures) text += csv_cell(row->result.text(name)) + ",";
    text += fmt::format(
        "{},{},{}", csv_text(row->command), chip.is_on_front,
        table.search ? fmt::format("{},{}", chip.result.text(table.search->objective), &chip == best) : ",");
    for (const std::string& name : later_figures) text += "," + csv_cell(row->result.text(name));
    text += "\n";
  }
  return text;
}

std::string rounded(double number) {
  return number < 1000 ? fmt::format("{:.4g}", number) : with_commas(std::llround(number));
}

struct ShownRow {
  std::string label;
  const std::vector<std::string>& values;
  const PointResult& result;
};

/// Empty if there are no rows.
std::string figure_table(const SweepTable& table, const std::vector<std::string>& keys,
                         const std::vector<ShownRow>& rows) {
  std::vector<std::string> figures = {"latency_us", "frames_per_second", "energy_uj", "area_mm2", "power_w"};
  if (std::ranges::any_of(rows, [](const ShownRow& row) { return row.result.figures.contains("accuracy"); }))
    figures.emplace_back("accuracy");
  if (table.search && std::ranges::count(figures, table.search->objective) == 0)
    figures.push_back(table.search->objective);
  std::vector<std::string> headings = {"model"};
  for (const std::string& name : keys) headings.push_back(">" + name);
  for (const std::string& name : figures) headings.push_back(">" + name);
  Table text(headings);
  for (int64_t index = 0; index < std::min(kShownRows, std::ssize(rows)); ++index) {
    std::vector<std::string> cells = {rows[index].label};
    if (!keys.empty()) extend(cells, rows[index].values);
    for (const std::string& name : figures)
      cells.push_back(rows[index].result.number(name) ? rounded(rows[index].result.number(name).value_or(0))
                                                      : "-");
    text.add(std::move(cells));
  }
  return rows.empty() ? "" : text.text() + "\n";
}

std::string failure_lines(const SweepTable& table) {
  std::map<std::string, int64_t> failures;
  for (const SweepRow& row : table.rows) {
    if (!row.is_ok()) ++failures[row.result.error.empty() ? "beyond a limit" : row.status()];
  }
  std::string text;
  int64_t listed = 0;
  for (const auto& [why, count] : failures)
    text += ++listed <= kShownRows ? fmt::format("{} not ok: {}\n", count, why) : "";
  return text;
}

std::string settings_text(const SweepTable& table, const SweepRow& row) {
  std::vector<std::string> settings;
  for (size_t key = 0; key < table.keys.size(); ++key)
    settings.push_back(table.keys[key] + "=" + row.values[key]);
  return join(settings, " ");
}

/// "frames_per_second of 1,234, within area_mm2<=50".
std::string aim_text(const SweepTable& table, const JointRow& best) {
  const std::string objective = table.search.value_or(SearchFacts()).objective;
  std::vector<std::string> limits;
  for (const Limit& limit : table.limits) limits.push_back(limit.text());
  return fmt::format("{} of {}{}{}", objective, rounded(best.result.number(objective).value_or(0)),
                     best.rows.size() > 1 ? " as the models' geometric mean" : "",
                     limits.empty() ? "" : ", within " + join(limits, " and "));
}

/// A row for each key, under headings. `share` writes an effect.
std::vector<std::vector<std::string>> effect_rows(const SweepTable& table,
                                                  const std::function<std::string(double)>& share) {
  const SearchFacts facts = table.search.value_or(SearchFacts());
  std::vector<std::vector<std::string>> rows = {
      {"key", "best", "within_5_percent", "effect_on_" + facts.objective}};
  for (const Limit& limit : table.limits) rows[0].push_back("effect_on_" + limit.text());
  const JointRow* best = table.best();
  for (size_t key = 0; key < table.keys.size(); ++key) {
    rows.push_back({table.keys[key], best != nullptr ? table.rows[best->rows.front()].values[key] : "",
                    join(table.near_best(key), "; ")});
    for (const std::vector<double>& effects : facts.effects) rows.back().push_back(share(effects[key]));
  }
  return rows;
}

}  // namespace

std::string sweep_csv(const SweepTable& table) {
  std::vector<const SweepRow*> rows;
  for (const SweepRow& row : table.rows) rows.push_back(&row);
  return rows_csv(table, rows);
}

std::string front_csv(const SweepTable& table) {
  std::vector<const SweepRow*> rows;
  for (const JointRow* chip : table.ranking()) {
    for (const size_t row : chip->is_on_front ? chip->rows : std::vector<size_t>())
      rows.push_back(&table.rows[row]);
  }
  return rows_csv(table, rows);
}

std::string effects_csv(const SweepTable& table) {
  std::string text;
  for (std::vector<std::string> cells :
       effect_rows(table, [](double share) { return fmt::format("{:.3f}", share); })) {
    std::ranges::transform(cells, cells.begin(), csv_cell);
    text += join(cells, ",") + "\n";
  }
  return text;
}

std::string sweep_summary(const SweepTable& table) {
  std::vector<ShownRow> front;
  for (const SweepRow& row : table.rows) {
    if (row.is_on_front) front.push_back({row.model, row.values, row.result});
  }
  const auto cut_short = [](const std::vector<ShownRow>& rows) {
    return std::ssize(rows) > kShownRows ? fmt::format("; the first {} are above", kShownRows) : "";
  };
  std::string text = figure_table(table, table.keys, front) +
                     fmt::format("{} of {} points are ok, and {} on the Pareto front{}\n",
                                 std::ranges::count_if(table.rows, &SweepRow::is_ok), table.rows.size(),
                                 front.size(), cut_short(front)) +
                     failure_lines(table);
  if (table.model_weights.size() > 1) {
    std::vector<ShownRow> joint;
    for (const JointRow& chip : table.chips) {
      if (chip.is_on_front) joint.push_back({"all", table.rows[chip.rows.front()].values, chip.result});
    }
    text += "\n" + figure_table(table, table.keys, joint) +
            fmt::format("{} chips are on the joint front of the models' geometric means{}\n", joint.size(),
                        cut_short(joint));
  }
  return text + notes_text(table.notes);
}

std::string search_summary(const SweepTable& table) {
  const SearchFacts facts = table.search.value_or(SearchFacts());
  std::vector<std::vector<std::string>> effects = effect_rows(table, percent);
  for (size_t column = 1; column < effects[0].size(); ++column) {
    std::string& heading = effects[0][column];
    heading = column == 2   ? "within 5%"
              : column == 1 ? heading
                            : ">" + heading.substr(std::string_view("effect_on_").size());
  }
  Table keys(effects[0]);
  for (size_t row = 1; row < effects.size(); ++row) keys.add(effects[row]);
  std::string text =
      keys.text() +
      "each percentage is the key's share of that figure's variance over the space, as estimated\n\n";
  if (const JointRow* best = table.best()) {
    std::vector<ShownRow> rows;
    for (const size_t row : best->rows)
      rows.push_back({table.rows[row].model, table.rows[row].values, table.rows[row].result});
    text += figure_table(table, {}, rows) +
            fmt::format("best.yaml has {}, and {}\n", rows[0].result.text("chip"), aim_text(table, *best));
  }
  return text +
         fmt::format(
             "of {} chips, {} were screened and {} simulated; {} of those are sound and within the limits, "
             "and {} on the front\n",
             facts.space_size < 1e15 ? with_commas(std::llround(facts.space_size))
                                     : fmt::format("{:.3g}", facts.space_size),
             with_commas(facts.screened), table.chips.size(), table.ranking().size(),
             std::ranges::count_if(table.chips, &JointRow::is_on_front)) +
         failure_lines(table) + notes_text(table.notes);
}

std::string best_comment(const SweepTable& table) {
  const JointRow* best = table.best();
  if (best == nullptr) return "";
  std::string text =
      fmt::format("The best chip that the search simulated has {}.\nThese commands give its figures:",
                  aim_text(table, *best));
  for (const size_t row : best->rows) text += "\n  " + table.rows[row].command;
  std::string comment;
  for (const std::string& line : split(printable(text), '\n')) comment += "# " + line + "\n";
  return comment;
}

std::vector<std::string> sweep_warnings(const SweepTable& table) {
  std::vector<std::string> warnings;
  const JointRow* best = table.best();
  size_t about_best = 0;
  for (const SweepRow& row : table.rows) {
    const std::string point = row.model + (table.keys.empty() ? "" : " ") + settings_text(table, row);
    if (const std::string problems = row.result.text("problems"); !problems.empty())
      warnings.push_back(fmt::format("{} is off the front for {}", point, problems));
    const bool is_best = &table.chips[row.chip] == best;
    const auto doubt = [&](const std::string& why) {
      if (is_best) {
        warnings.insert(warnings.begin() + static_cast<int64_t>(about_best++),
                        fmt::format("{} is the best, but {}", point, why));
      } else if (table.chips[row.chip].is_on_front || (row.is_on_front && !table.search)) {
        warnings.push_back(fmt::format("{} is on the front, but {}", point, why));
      }
    };
    const std::string notes = row.result.text("notes");
    if (notes.find(kMayOverflow) != std::string::npos)
      doubt(fmt::format("its {}; give --input to find out", kMayOverflow));
    if (notes.find(kErrorUnknown) != std::string::npos)
      doubt(fmt::format("{}; give --input to weigh that", kErrorUnknown));
    if (!row.result.text(kFreeHost).empty())
      doubt("its host takes no time and no area, since host.ops_per_cycle is free");
    if (!is_best) continue;
    for (const std::string& note : split(notes, ';')) {
      if (trimmed(note).starts_with(kWearsOut) || trimmed(note).starts_with(kOverReticle))
        doubt(std::string(trimmed(note)));
    }
  }
  if (const int64_t more = std::ssize(warnings) - kShownRows; more > 0) {
    warnings.resize(kShownRows);
    warnings.push_back(
        fmt::format("and {} more such points: see the problems and notes in results.csv", more));
  }
  return warnings;
}

}  // namespace tilecast
