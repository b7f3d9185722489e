#pragma once

#include <array>
#include "report/analysis.hpp"
#include "report/link_loads.hpp"

namespace tilecast {

/// Tints of the colours of Okabe and Ito, which stay apart with colour blindness. Layers take them in turn,
/// and tiles also show their layer's number.
inline constexpr std::array<std::string_view, 7> kLayerColours = {"#f0c566", "#9ad2f2", "#66c5ab", "#f6ef8e",
                                                                  "#7fb0d4", "#e69e66", "#e0afca"};

/// One stage as SVG: tiles by layer, links by load, and a ring round the bottleneck. Its `data-` attributes
/// are what the page's script reads.
std::string stage_plan_svg(const Analysis& analysis, size_t index, const StageLinks& links);
/// A document with these plans one below the other.
std::string floor_plan_svg(const Program& program, const std::vector<std::string>& plans);

}  // namespace tilecast
