// Places a stage's units, routes its flows and sizes its buffers.
#pragma once

#include <functional>

#include "arch/topology/floor.hpp"
#include "program/model/loads.hpp"
#include "program/packing.hpp"

namespace tilecast {

/// How long the annealer works.
enum class Effort : uint8_t { kQuick, kFull, kLong };

/// Gives what `solve` would, perhaps from memory. `problem` spells out all that the annealer reads.
using PlacementMemo = std::function<std::vector<Position>(
    const std::string& problem, const std::function<std::vector<Position>()>& solve)>;

struct PlaceOptions {
  Effort effort = Effort::kFull;
  uint64_t seed = 0;
  PlacementMemo memo;
};

/// Gives the work of the busiest parts as they then are.
StageLoad place_and_route(Stage& stage, const Packing& packing, const Floor& floor, const Arch& arch,
                          const PlaceOptions& options);

/// Bytes by unit: those without which a frame cannot finish, and those that keep up the pace.
struct BufferNeeds {
  IdVector<UnitId, int64_t> least;
  IdVector<UnitId, int64_t> wanted;
};

/// Gives each buffer its least size. As far as `tile.buffer_kib` has room, it adds what keeps up the pace,
/// and then what lets a flow wait for `rival_wait` of the work of others on its way. Flows that cross a
/// crowded link are told to fill their packets, if their buffers allow it.
BufferNeeds size_buffers(Stage& stage, const Arch& arch, const Topology& topology, double rival_wait);

}  // namespace tilecast
