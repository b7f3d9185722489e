// trace.json for Perfetto and trace.vcd for a waveform viewer, written while the run goes on.
#pragma once

#include <memory>

#include "program/observer.hpp"
#include "report/figures.hpp"
#include "report/file_sink.hpp"

namespace tilecast {

struct TraceLimits {
  /// Empty for all tiles, and the host and the memories too.
  std::vector<Position> tiles;
  Range cycles = {0, INT64_MAX};
};

class Tracer : public Observer {
 public:
  /// Ends the files, and throws what writing them threw.
  virtual void finish() = 0;
};

/// Refuses a tile that the program does not use.
std::unique_ptr<Tracer> make_tracer(const Program& program, const TraceLimits& limits, const FileSink& sink);

}  // namespace tilecast
