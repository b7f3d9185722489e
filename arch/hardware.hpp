// The whole chip as it would be built.
#pragma once

#include "arch/memories.hpp"
#include "arch/tile_hardware.hpp"

namespace tilecast {

struct Hardware {
  /// What a mapping decides for each type of tile.
  struct Choice {
    int64_t buffer_kib = 1;
    int64_t tiles = 1;
    int64_t living = 1;
  };
  Hardware(const Arch& arch, MeshSize mesh, std::vector<Choice> chosen);

  /// The type that has the mesh's costs. The largest tile sets the length of every link.
  const TileHardware& mesh() const;
  /// The type that has the host's, which are the same in all.
  const TileHardware& host() const { return types.front(); }

  std::vector<Choice> choices;
  std::vector<TileHardware> types;
  std::vector<Memory> memories;
  std::vector<MemoryCosts> costs_of_memories;
  bool has_host = true;
  int64_t host_ports = 0;
  /// Two for each link between dies that is built, on each mesh.
  int64_t die_ports = 0;
};

}  // namespace tilecast
