// Absolute bounds on a result's figures, for sweeps and suites.
#pragma once

#include <string>
#include <vector>
#include "report/sweep_table.hpp"

namespace tilecast {

struct YamlEntry;

/// Refuses a name that is not one of `figure_names`.
void require_figure(const std::string& name);

class Limits {
 public:
  /// "FIGURE<=X" or "FIGURE>=X". Each call replaces an earlier limit at the same end of the same figure.
  void set(const std::string& text);
  /// A section such as {area_mm2: 50, frames_per_second: {min: 2000}}.
  void set(const YamlEntry& section);
  /// A sentence for each limit that the result is beyond, or has no figure for.
  std::vector<std::string> exceeded_by(const PointResult& result) const;

  const std::vector<Limit>& list() const { return limits_; }

 private:
  void add(const Limit& limit);

  std::vector<Limit> limits_;
};

}  // namespace tilecast
