#pragma once

#include "program/model/schedule.hpp"

namespace tilecast {

/// What a floor plan shows of the chip itself, as SVG: its tiles, routers, dies, ports and faults.
std::string bare_floor_svg(const Schedule& schedule);

/// The tile at which a link or a port leaves its router's group of tiles.
Position tile_at_side(MeshSize mesh, Attachment at);

}  // namespace tilecast
