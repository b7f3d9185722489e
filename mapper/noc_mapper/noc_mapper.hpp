// Places a stage's units, routes its flows and sizes its buffers.
#pragma once

#include <vector>

#include "program/program.hpp"

namespace tilecast {

/// A unit that cannot finish a frame within `tile.buffer_kib`.
struct Oversize {
  UnitId unit;
  int64_t needed_bytes = 0;
};

struct NocMapping {
  MeshSize mesh;
  Attachment host_port;
  /// If there are any, the stage has its least buffers, and does not fit the chip.
  std::vector<Oversize> oversize;
};

/// The mesh that `config` asks for. Refuses one with fewer than `tiles` tiles.
MeshSize choose_mesh(const MeshConfig& config, int64_t tiles);

NocMapping map_noc(Stage& stage, const Arch& arch);

}  // namespace tilecast
