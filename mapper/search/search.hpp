// Runs the two mappers: it tries a stage's plans on the mesh, and maps again if the buffers do not fit.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "mapper/noc_mapper/noc_mapper.hpp"
#include "mapper/tile_mapper/tile_mapper.hpp"
#include "program/measurements.hpp"

namespace tilecast {

/// Gives what `build` would, perhaps from memory.
using StageMemo = std::function<Stage(const BufferHints& hints, const Portions& portions, const Plan& plan,
                                      const std::function<Stage()>& build)>;

/// What the search needs from folders that it may not include.
struct SearchTools {
  /// Simulates one frame.
  std::function<Cycle(const Program&)> latency;
  /// Simulates frames without end, at any pace that the chip's keys ask for.
  std::function<Measurements(const Program&)> steady;
  /// Simulates frames at full speed, unless that would move more than so many flits through routers.
  std::function<std::optional<BriefRun>(const Program&, int64_t most_flits)> briefly;
  StageMemo stages;
  PlacementMemo placements;
  /// Told of each of those runs whose mapping is the best so far. It may be empty.
  std::function<void(const BriefRun&)> leads;
};

/// As fast as can be, or as is `enough`: a pace in cycles, which is shared evenly by the stages. What the
/// user should know is added to `notes`.
Program search_mapping(const Model& model, const Arch& arch, std::vector<std::string>& notes,
                       const SearchTools& tools, double enough = 0);

}  // namespace tilecast
