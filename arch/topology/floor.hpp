// The mesh as a mapper sees it: its size, its living tiles and its host ports.
#pragma once

#include <vector>

#include "arch/arch.hpp"

namespace tilecast {

struct Floor {
  MeshSize mesh;
  std::vector<Attachment> host_ports;
  /// By MeshSize::index. A dead tile's router still works.
  std::vector<bool> dead;

  int64_t living_tiles() const { return std::ranges::count(dead, false); }
};

/// A side that is `auto` grows until the mesh has `tiles` living tiles and every place that the chip names,
/// or can grow no more. Refuses a place that is off the mesh.
Floor choose_floor(const Arch& arch, int64_t tiles);

/// "west 0".
std::string edge_place_text(EdgePlace place);

}  // namespace tilecast
