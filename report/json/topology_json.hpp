#pragma once

#include "report/analysis.hpp"
#include "report/json/json.hpp"

namespace tilecast {

/// [x1, y1, x2, y2], of the two routers.
Json link_json(MeshSize mesh, Attachment link);
/// Which tiles and links there are, and which of them work.
Json topology_json(const Floor& floor);
Json dies_json(const Analysis& analysis);

}  // namespace tilecast
