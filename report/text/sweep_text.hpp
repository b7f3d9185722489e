// The CSV files of a sweep or a search, and what it says on the terminal.
#pragma once

#include "report/sweep_table.hpp"

namespace tilecast {

std::string sweep_csv(const SweepTable& table);
std::string sweep_summary(const SweepTable& table);
/// Names the points that have problems, and those on a front whose figures may be too good.
std::vector<std::string> sweep_warnings(const SweepTable& table);

/// These are for a search. The first has the rows of the joint front, from the best chip down.
std::string front_csv(const SweepTable& table);
std::string effects_csv(const SweepTable& table);
std::string search_summary(const SweepTable& table);
/// YAML comments that say what the best chip is best at.
std::string best_comment(const SweepTable& table);

}  // namespace tilecast
