#include "report/sweep_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "support/text.hpp"

namespace tilecast {
namespace {

/// Less is better in each.
using Aims = std::array<double, 5>;

Aims aims_of(const PointResult& result) {
  const auto of = [&](const char* name) { return result.number(name).value_or(0); };
  const double exactness =
      result.number("accuracy").value_or(result.number("analog.snr_db").value_or(HUGE_VAL));
  return {of("latency_us"), -of("frames_per_second"), of("energy_uj"), of("area_mm2"), -exactness};
}

/// Each rival's flag is set to whether it is on the front.
void mark_front(std::vector<std::pair<Aims, bool*>> rivals) {
  // Whatever beats a rival now comes before it, and is on the front or is beaten by one that is.
  std::ranges::sort(rivals);
  std::vector<Aims> front;
  for (const auto& rival : rivals) {
    *rival.second = std::ranges::none_of(front, [&](const Aims& other) {
      return other != rival.first && std::ranges::equal(other, rival.first, std::less_equal<>());
    });
    if (*rival.second) front.push_back(rival.first);
  }
}

std::string fault_of(const SweepRow& row) {
  if (!row.is_ok()) return row.status();
  if (row.result.text("chip_differs") == "true") return "the models ran on chips of different sizes";
  return row.result.text("problems");
}

void join_rows(SweepTable& table) {
  std::map<std::vector<std::string>, size_t> numbers;
  for (size_t index = 0; index < table.rows.size(); ++index) {
    SweepRow& row = table.rows[index];
    row.chip = numbers.try_emplace(row.values, numbers.size()).first->second;
    table.chips.resize(numbers.size());
    table.chips[row.chip].rows.push_back(index);
  }
  for (JointRow& chip : table.chips) {
    std::vector<const SweepRow*> rows;
    for (const size_t index : chip.rows) {
      const SweepRow& row = *rows.emplace_back(&table.rows[index]);
      if (const std::string fault = fault_of(row); chip.fault.empty() && !fault.empty())
        chip.fault = chip.rows.size() > 1 ? row.model + ": " + fault : fault;
    }
    for (const std::string& name : figure_names()) {
      if (const std::optional<double> mean = joint_figure(rows, table.model_weights, name))
        chip.result.figures[name] = fmt::format("{}", *mean);
    }
  }
}

}  // namespace

std::string Limit::text() const { return fmt::format("{}{}{}", figure, is_least ? ">=" : "<=", bound); }

std::string SweepRow::status() const {
  std::string status = is_ok() ? "ok" : result.error.empty() ? excess : result.error;
  std::ranges::replace(status, '\n', ' ');
  return status;
}

std::optional<double> joint_figure(const std::vector<const SweepRow*>& rows,
                                   const std::vector<double>& weights, const std::string& figure) {
  const bool is_decibels = figure.ends_with("_db");
  std::set<double> numbers;
  double sum = 0;
  double weight = 0;
  for (size_t model = 0; model < rows.size(); ++model) {
    const std::optional<double> number = rows[model]->result.number(figure);
    if (!number) return std::nullopt;
    numbers.insert(*number);
    sum += weights[model] * (is_decibels ? *number : std::log(*number));
    weight += weights[model];
  }
  // What all models share, such as the area, keeps its last bit.
  if (numbers.size() == 1) return *numbers.begin();
  return is_decibels ? sum / weight : std::exp(sum / weight);
}

std::vector<const JointRow*> SweepTable::ranking() const {
  std::vector<const JointRow*> ranked;
  if (!search) return ranked;
  for (const JointRow& chip : chips) {
    if (chip.fault.empty()) ranked.push_back(&chip);
  }
  std::ranges::stable_sort(ranked, {}, [objective = search->objective](const JointRow* chip) {
    const auto of = [&](const std::string& name) { return chip->result.number(name).value_or(0); };
    return std::array{is_more_better(objective) ? -of(objective) : of(objective), of("area_mm2"),
                      of("energy_uj")};
  });
  return ranked;
}

const JointRow* SweepTable::best() const {
  const std::vector<const JointRow*> ranked = ranking();
  return ranked.empty() ? nullptr : ranked.front();
}

std::vector<std::string> SweepTable::near_best(size_t key) const {
  constexpr double kNear = 1.05;
  const std::string objective = search.value_or(SearchFacts()).objective;
  const auto level = [&](const JointRow* chip) {
    return log_of(objective, chip->result.number(objective).value_or(0));
  };
  const std::vector<const JointRow*> ranked = ranking();
  std::vector<std::string> values;
  for (const JointRow* chip : ranked) {
    const std::string& value = rows[chip->rows.front()].values[key];
    if (std::abs(level(chip) - level(ranked.front())) <= std::log(kNear) &&
        std::ranges::count(values, value) == 0)
      values.push_back(value);
  }
  return values;
}

void mark_differing_chips(SweepTable& table) {
  std::map<std::vector<std::string>, std::set<std::string>> chips;
  for (const SweepRow& row : table.rows) {
    if (row.result.error.empty()) chips[row.values].insert(row.result.text("chip"));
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
    table.notes.push_back(fmt::format(
        "at {} of the points the models ran on chips of different sizes, as the columns chip and "
        "chip_differs show, so those are off the joint front; "
        "to compare them on one chip, set mesh and tile.buffer_kib in place of auto, or use `search`",
        differing.size()));
}

void mark_fronts(SweepTable& table) {
  std::map<std::string, std::vector<std::pair<Aims, bool*>>> by_model;
  for (SweepRow& row : table.rows) {
    if (row.is_ok() && row.result.text("problems").empty())
      by_model[row.model].emplace_back(aims_of(row.result), &row.is_on_front);
  }
  for (const auto& [model, rivals] : by_model) mark_front(rivals);
  join_rows(table);
  std::vector<std::pair<Aims, bool*>> rivals;
  for (JointRow& chip : table.chips) {
    if (chip.fault.empty()) rivals.emplace_back(aims_of(chip.result), &chip.is_on_front);
  }
  mark_front(rivals);
}

}  // namespace tilecast
