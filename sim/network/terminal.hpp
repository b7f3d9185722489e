// How tiles, the host and traffic generators meet the mesh.
#pragma once

#include <limits>
#include <optional>

#include "arch/topology/geometry.hpp"
#include "program/measurements.hpp"

namespace tilecast {

inline constexpr Cycle kNever = std::numeric_limits<Cycle>::max();

struct Packet {
  /// The hops of a Route, which must outlive its packets. Null for the way along x, then y, to the tile at
  /// `to`.
  const Hop* route = nullptr;
  Position to;
  /// Header included.
  int32_t flits = 1;
  /// The sender's own mark; each receiver is given it.
  int64_t tag = 0;
  /// The sender knows that it will have no other until it pokes, and so need not be asked.
  bool is_last = false;
};

/// What hangs on a port of the mesh.
class Terminal {
 public:
  virtual ~Terminal() = default;
  /// Asked when a header could enter the mesh. After an empty answer it is not asked again until it pokes.
  virtual std::optional<Packet> take(Cycle now) = 0;
  /// The packet's tail has left the mesh.
  virtual void deliver(int64_t tag, Cycle now) = 0;
};

using TerminalId = Id<struct TerminalTag>;

/// What a terminal can ask of the mesh.
class MeshAccess {
 public:
  virtual ~MeshAccess() = default;
  virtual TerminalId attach(Attachment at, Terminal& terminal) = 0;
  /// Have the terminal asked for a packet in that cycle, or in the next one if that has passed.
  virtual void poke(TerminalId terminal, Cycle cycle) = 0;
  /// The terminal returns no credits before that cycle, so that packets for it back up.
  virtual void pause(TerminalId terminal, Cycle until) = 0;
};

}  // namespace tilecast
