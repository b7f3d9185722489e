// A sweep's table, its page and its summary.
#pragma once

#include "report/sweep_row.hpp"

namespace tilecast {

struct SweepRow {
  /// One for each varied key.
  std::vector<std::string> values;
  std::string model;
  std::string command;
  PointResult result;
  /// The limits that it is beyond.
  std::string excess;
  bool is_on_front = false;

  bool is_ok() const { return result.error.empty() && excess.empty(); }
};

struct SweepTable {
  std::vector<std::string> keys;
  std::vector<SweepRow> rows;
  std::vector<std::string> notes;
};

/// Fills in `chip_differs` where `auto` sizes gave one point's models different chips.
void mark_differing_chips(SweepTable& table);

/// Of the rows that are ok and have no problem, marks those that no other of the same model equals or beats
/// in all of latency, throughput, energy, area and accuracy while beating it in one. Without labels, the
/// analog error stands in for accuracy.
void mark_pareto_front(std::vector<SweepRow>& rows);

std::string sweep_csv(const SweepTable& table);
std::string sweep_page(const SweepTable& table);
std::string sweep_summary(const SweepTable& table);
/// Names the points that have problems, and those on the front whose sums might not fit.
std::vector<std::string> sweep_warnings(const SweepTable& table);

}  // namespace tilecast
