// What one point of a sweep gives, and how it travels as a line of JSON.
#pragma once

#include <map>

#include "report/analysis.hpp"
#include "report/figures.hpp"

namespace tilecast {

struct PointResult {
  /// Why it has no figures.
  std::string error;
  /// The error was not the point's own, as when its process was killed, so it is worth another try.
  bool is_transient = false;
  /// By the names of `figure_names`, as result.json writes them. A point may lack some.
  std::map<std::string, std::string> figures;

  std::optional<double> number(const std::string& name) const;
  /// Empty if it lacks that one.
  std::string text(const std::string& name) const;
  std::string line() const;
  /// Absent if the line is not whole.
  static std::optional<PointResult> parse(std::string_view line);
  static PointResult of(const Analysis& analysis, const RunFacts& facts);
  /// From the text of a result.json that this build wrote.
  static PointResult of(const std::string& result_json);
};

/// The fields of result.json that a row has, in order. Those of the first list are numbers.
const std::vector<std::string>& figure_names();
const std::vector<std::string>& remark_names();
bool is_more_better(const std::string& figure);
/// The natural logarithm, of the ratio if the figure is in decibels. That of 0 is large, but finite.
double log_of(const std::string& figure, double number);

/// A result has this remark if a free host spares it time or area.
inline constexpr const char* kFreeHost = "free_host";

}  // namespace tilecast
