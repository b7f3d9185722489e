#pragma once

#include "program/program.hpp"

namespace tilecast {

/// A packet for one inlet of a tile: `stages[stage].units[unit].ports[port].inlets[inlet]`. An inlet's
/// packets come in order. Their bytes, end to end, are its flow's pixels, each of `Flow::pixel_bytes()`.
struct TilePacket {
  size_t stage = 0;
  FlowId flow;
  UnitId unit;
  size_t port = 0;
  size_t inlet = 0;
  std::vector<std::byte> bytes;
};

}  // namespace tilecast
