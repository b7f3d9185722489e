#pragma once

#include "arch/topology/topology.hpp"
#include "program/program.hpp"

namespace tilecast {

/// Sends each placed unit's partial sums to a near tile of its cluster, not straight to the root: a spanning
/// tree of least length, in which no tile has more children than its port can hear at `pace`.
void grow_merge_trees(Stage& stage, const Topology& topology, double pace);

/// Moves the topology's own routes off busy links, and lets multicasts share more of theirs. No link ends up
/// busier than the busiest was. Stages that share the mesh all keep to the same turn model.
void balance_routes(Stage& stage, const Topology& topology, double pace, bool shares_mesh = false,
                    const std::vector<Position>& pressed = {});

/// Throws CheckError, naming the links, if the routes form a cycle of channel dependencies (Dally and Seitz,
/// 1987).
void check_routes(const Stage& stage, MeshSize mesh);

}  // namespace tilecast
