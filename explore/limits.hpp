// Absolute bounds on a result's figures, for sweeps and suites.
#pragma once

#include <string>
#include <vector>

#include "report/sweep_row.hpp"

namespace tilecast {

struct YamlEntry;

class Limits {
 public:
  /// "FIGURE<=X" or "FIGURE>=X". Each call replaces an earlier limit at the same end of the same figure.
  void set(const std::string& text);
  /// A section such as {area_mm2: 50, frames_per_second: {min: 2000}}.
  void set(const YamlEntry& section);
  /// A sentence for each limit that the result is beyond, or has no figure for.
  std::vector<std::string> exceeded_by(const PointResult& result) const;

 private:
  struct Limit {
    std::string figure;
    bool is_least = false;
    double bound = 0;
  };

  void add(const Limit& limit);

  std::vector<Limit> limits_;
};

}  // namespace tilecast
