#pragma once

#include "mapper/tile_mapper/estimate.hpp"

namespace tilecast {

/// No more than `mapping.replicas` asks for.
Spread pinned_spread(const Outline& outline, const Portion& portion);

/// The least that keeps up with `pace`, or that comes as near to it as the portion can. Copies within a
/// crossbar are used first, since they take no tile.
Spread spread_for_pace(const Outline& outline, const Portion& portion, double pace);

/// The pace that its slowest unit is expected to keep.
double pace_of(const Outline& outline, const Portion& portion, const Spread& spread);

}  // namespace tilecast
