#pragma once

#include "sim/tile/writer.hpp"

namespace tilecast {

/// What does one stage's work on one tile.
class Occupant {
 public:
  virtual ~Occupant() = default;
  /// The tile is its own from that cycle. `writer` is null if nothing has been loaded.
  virtual void start(Cycle cycle, const WeightWriter* writer) = 0;
  virtual void advance(Cycle now) = 0;
  /// When it has finished with its weights, and with the tile. Each is kNever until it is known.
  virtual Cycle reads_end(Cycle now) = 0;
  virtual Cycle end(Cycle now) = 0;
  virtual void add_counters(Counters& counters) const = 0;
};

}  // namespace tilecast
