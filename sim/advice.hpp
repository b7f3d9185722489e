// Which keys would help, for each kind of bottleneck.
#pragma once

#include <string_view>

#include "arch/topology/topology.hpp"
#include "program/model/work.hpp"

namespace tilecast {

inline constexpr std::string_view kHostAdvice = "Raise host.bytes_per_cycle, or add to host.ports.";
inline constexpr std::string_view kHostWorkAdvice =
    "Raise host.ops_per_cycle, or keep more of the model on the chip.";
inline constexpr std::string_view kMemoryAdvice =
    "Raise that memory's gb_per_s, raise mapping.batch, or enlarge the mesh.";

std::string_view tile_advice(const UnitWork& work, RunsOn runs_on, const Arch& arch);
std::string_view link_advice(const Program& program, const Topology& topology, Attachment at);
std::string_view loading_advice(const Arch& arch);

}  // namespace tilecast
