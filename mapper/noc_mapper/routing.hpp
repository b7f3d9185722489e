#pragma once

#include "program/program.hpp"

namespace tilecast {

/// Sends each placed unit's partial sums to a near tile of its cluster, not straight to the root: a spanning
/// tree of least length.
void grow_merge_trees(Stage& stage);

/// Throws CheckError, naming the links, if the routes form a cycle of channel dependencies (Dally and Seitz,
/// 1987).
void check_routes(const Stage& stage, MeshSize mesh);

}  // namespace tilecast
