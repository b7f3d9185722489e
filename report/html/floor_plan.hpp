#pragma once

#include "program/model/schedule.hpp"
#include "report/link_loads.hpp"

namespace tilecast {

/// One stage as SVG: tiles by layer, and links by load. Its `data-` attributes are what the page's script
/// reads.
std::string stage_plan_svg(const Program& program, const Schedule& schedule, const Stage& stage,
                           const StageLinks& links);
/// A document with these plans one below the other.
std::string floor_plan_svg(const Program& program, const std::vector<std::string>& plans);

}  // namespace tilecast
