// What a simulation counts, and the figures that come from the counts.
#pragma once

#include <string>
#include <vector>

#include "program/program.hpp"

namespace tilecast {

using Cycle = int64_t;

/// Flits through each port, by MeshSize::port_index.
struct PortFlits {
  /// Those that left a router by the port: over a link, or to a tile or the host.
  std::vector<int64_t> out;
  /// Those that a tile or the host put in by it.
  std::vector<int64_t> injected;

  /// The flits that crossed a link between routers.
  int64_t hops(MeshSize mesh) const;
};

struct UnitCounters {
  /// The work of its crossbar or of its vector unit, whichever is more.
  Cycle busy_cycles = 0;
  /// A result was ready for the vector unit, but a flow's queue had no room.
  Cycle blocked_cycles = 0;
};

/// Counts from the start of a run to the end of its latest frame.
struct Counters {
  int64_t frames = 0;
  Cycle cycles = 0;
  PortFlits flits;
  IdVector<UnitId, UnitCounters> units;
};

enum class BottleneckKind : uint8_t { kTile, kLink, kHost };

struct Bottleneck {
  BottleneckKind kind = BottleneckKind::kHost;
  std::string name;
  /// The share of the interval for which it works.
  double utilization = 0;
  double cycles_per_frame = 0;
};

/// The pace of frames that follow each other without a gap.
struct SteadyState {
  Cycle interval_cycles = 0;
  /// False if the gaps between frames had not settled when the measurement was ended.
  bool settled = true;
  Bottleneck bottleneck;
};

struct Measurements {
  /// Of the frames that were asked for.
  Counters run;
  Cycle latency_cycles = 0;
  SteadyState steady;
};

/// The part that is busiest between two moments of one run.
Bottleneck find_bottleneck(const Program& program, const Counters& before, const Counters& after);

}  // namespace tilecast
