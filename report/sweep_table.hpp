// The rows of a sweep or a search, and which of them are the best.
#pragma once

#include "report/sweep_row.hpp"

namespace tilecast {

inline constexpr const char* kSweepFile = "results.csv";

struct Limit {
  std::string figure;
  bool is_least = false;
  double bound = 0;

  /// "area_mm2<=50".
  std::string text() const;
};

struct SweepRow {
  /// One for each varied key.
  std::vector<std::string> values;
  std::string model;
  std::string command;
  PointResult result;
  /// The limits that it is beyond.
  std::string excess;
  bool is_on_front = false;
  /// Its chip, in SweepTable::chips.
  size_t chip = 0;

  bool is_ok() const { return result.error.empty() && excess.empty(); }
  /// "ok", or why not, on one line.
  std::string status() const;
};

/// One point of the space, for all models.
struct JointRow {
  /// One for each model.
  std::vector<size_t> rows;
  /// Each figure that all of those have, as their `joint_figure`.
  PointResult result;
  /// Why it can be neither on the front nor the best.
  std::string fault;
  bool is_on_front = false;
};

struct SearchFacts {
  std::string objective;
  double space_size = 0;
  /// The chips that were screened, and those of them that could not run or had a problem.
  int64_t screened = 0;
  int64_t unsound = 0;
  /// For the objective and then each limit: each key's share of that figure's variance.
  std::vector<std::vector<double>> effects;
};

struct SweepTable {
  std::vector<std::string> keys;
  std::vector<Limit> limits;
  /// One for each model.
  std::vector<double> model_weights;
  std::vector<SweepRow> rows;
  std::vector<JointRow> chips;
  std::vector<std::string> notes;
  std::optional<SearchFacts> search;

  /// Of a search, the chips without a fault from the best down. A tie goes to less area, then less energy.
  std::vector<const JointRow*> ranking() const;
  /// Null if there is none.
  const JointRow* best() const;
  /// The values of a key in the chips that are within 5% of the best.
  std::vector<std::string> near_best(size_t key) const;
};

/// The weighted geometric mean over the rows of one chip. Absent if one of them lacks the figure.
std::optional<double> joint_figure(const std::vector<const SweepRow*>& rows,
                                   const std::vector<double>& weights, const std::string& figure);

/// Fills in `chip_differs` where `auto` sizes gave one point's models different chips.
void mark_differing_chips(SweepTable& table);

/// Of the rows that are ok and have no problem, marks those that no other of the same model equals or beats
/// in all of latency, throughput, energy, area and accuracy while beating it in one. Without labels, the
/// analog error stands in for accuracy. Then fills in `chips`, and marks their front likewise.
void mark_fronts(SweepTable& table);

}  // namespace tilecast
