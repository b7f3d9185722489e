// The mesh as a mapper sees it: its size, its living tiles and its host ports.
#pragma once

#include <vector>

#include "arch/arch.hpp"
#include "arch/memories.hpp"
#include "arch/topology/topology.hpp"

namespace tilecast {

/// By tile type.
using TileCounts = std::vector<int64_t>;

struct Floor {
  MeshSize mesh;
  Topology topology;
  std::vector<Attachment> host_ports;
  /// By MeshSize::index: those that the chip names, and those that faults hit or cut off. A dead tile's
  /// router still works.
  std::vector<bool> dead;

  /// Likewise, the type of each tile.
  std::vector<int32_t> types;
  TileCounts living;
  /// Of the memories that hold them, or else the host's.
  std::vector<Attachment> weight_ports;
  std::vector<Attachment> spill_ports;
  std::vector<Attachment> cache_ports;
  /// The number of the memory at each port that has one.
  std::map<Attachment, size_t> memory_ports;
  /// Whether other stages use it at the same time.
  bool is_shared = false;
};

/// A side that is `auto` grows until the mesh has `tiles` living tiles of type 0, the tiles of other types,
/// and every place that the chip names, in whole dies, or can grow no more. Refuses a place that is off the
/// mesh.
Floor choose_floor(const Arch& arch, int64_t tiles);

/// The same for a mesh that has been chosen.
Floor floor_of(const Arch& arch, MeshSize mesh);

/// Gives places to the tile types that have only a count.
void name_places(Arch& arch, MeshSize mesh);

/// "west 0".
std::string edge_place_text(EdgePlace place);

}  // namespace tilecast
