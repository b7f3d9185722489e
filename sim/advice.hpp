// Which keys would help, for each kind of bottleneck.
#pragma once

#include <string_view>

#include "program/model/work.hpp"

namespace tilecast {

inline constexpr std::string_view kHostAdvice = "Raise host.bytes_per_cycle, or add to host.ports.";
inline constexpr std::string_view kReloadAdvice =
    "Enlarge the mesh, set mapping.tiling to dense, raise mapping.batch, or add to host.ports.";

std::string_view tile_advice(const UnitWork& work, RunsOn runs_on, const Arch& arch);
std::string_view link_advice(const Program& program, Attachment at);

}  // namespace tilecast
