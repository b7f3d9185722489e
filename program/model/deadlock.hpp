#pragma once

#include <span>

#include "program/program.hpp"

namespace tilecast {

/// The routers round a cycle of channel dependencies (Dally and Seitz, 1987), if the routes of these stages
/// together have one.
std::vector<Position> route_cycle(std::span<const Stage> stages, MeshSize mesh);

}  // namespace tilecast
