#pragma once

#include "mapper/tile_mapper/estimate.hpp"

namespace tilecast {

/// No more than `mapping.replicas` asks for.
Replication pinned_replication(const CutModel& cut_model, const Portion& portion);

/// The least that keeps up with `pace`, or that comes as near to it as the portion can. Copies within a
/// crossbar are used first, since they take no tile.
Replication replication_for_pace(const CutModel& cut_model, const Portion& portion, double pace);

/// The pace that its slowest unit is expected to keep.
double pace_of(const CutModel& cut_model, const Portion& portion, const Replication& replication);

}  // namespace tilecast
