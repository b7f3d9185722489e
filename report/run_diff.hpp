// What changed from one run to another, for the terminal and for a page.
#pragma once

#include <array>
#include <vector>

#include "report/text/diff.hpp"

namespace tilecast {

struct RunDiff {
  /// A value that one of the runs lacks is "-".
  struct Change {
    std::string name;
    std::string before;
    std::string after;
    /// The second over the first, if both are numbers and the first is not 0.
    std::optional<double> ratio;
  };
  struct Layer {
    std::string name;
    std::string short_name;
    /// One for each of `kDiffedLayerFields`, changed or not.
    std::vector<Change> fields;
  };
  struct Side {
    std::string name;
    std::string model;
    std::string bottleneck;
    std::string bottleneck_kind;
  };

  Side before;
  Side after;
  /// Only what changed is listed.
  std::vector<Change> keys;
  std::vector<Change> costs;
  std::vector<Change> figures;
  std::vector<Layer> layers;
};

inline constexpr std::array kDiffedLayerFields = {
    "tiles", "busy_cycles", "starved_cycles", "blocked_cycles", "energy_uj", "off_chip_cycles", "tile_type"};

/// Refuses what is no result.
RunDiff diff_runs(const NamedResult& before, const NamedResult& after);

}  // namespace tilecast
