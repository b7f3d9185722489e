// Chooses among mappings for mapping.frames_per_second and mapping.power_w.
#pragma once

#include "mapper/search/search.hpp"

namespace tilecast {

/// Of the mappings that keep the pace which those keys set, the one with the least power. If none does, or if
/// neither is set, the fastest.
Program map_for_target(const Model& model, const Arch& arch, std::vector<std::string>& notes,
                       const SearchTools& tools);

}  // namespace tilecast
