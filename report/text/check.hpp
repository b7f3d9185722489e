// Whether a result is worse than its baseline.
#pragma once

#include <map>
#include <vector>

#include "report/text/diff.hpp"

namespace tilecast {

/// How far each figure may rise, as a share of its baseline.
class Tolerances {
 public:
  /// "2%" for the figures that have none of their own, or "FIGURE=2%".
  void set(const std::string& text);
  bool names(const std::string& figure) const { return own_.contains(figure); }
  double of(const std::string& figure) const { return own_.contains(figure) ? own_.at(figure) : others_; }

 private:
  double others_ = 0.02;
  std::map<std::string, double> own_;
};

inline constexpr const char* kSame = "the same";

struct Change {
  std::string figure;
  std::string before;
  std::string after;
  std::string percent;
  std::string verdict;
  bool fails = false;
};

struct Comparison {
  /// Every figure, changed or not.
  std::vector<Change> changes;
  std::vector<std::string> notes;

  bool fails() const;
  std::string text() const;
};

Comparison compare_results(const NamedResult& baseline, const NamedResult& result,
                           const Tolerances& tolerances);
/// Whether it is of a simulation from before there were cost models, and so was priced by the flat table.
bool lacks_cost_model(const NamedResult& result);
/// A result without what changes from run to run.
std::string baseline_text(const NamedResult& result);

}  // namespace tilecast
