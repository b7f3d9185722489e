// Traffic on the mesh alone, and what is measured of it.
#pragma once

#include <vector>

#include "program/measurements.hpp"

namespace tilecast {

enum class Pattern : uint8_t { kUniform, kTranspose, kBitcomp, kNeighbour, kHotspot, kMulticast };

struct SyntheticTraffic {
  Pattern pattern = Pattern::kUniform;
  /// Flits per node per cycle.
  double rate = 0.1;
  /// Measured, after a warm-up.
  Cycle cycles = 10000;
  uint64_t seed = 0;
  /// The share of hotspot traffic that goes to the middle node; the rest is uniform.
  double hotspot_share = 0.1;
  /// The receivers of each multicast packet.
  int64_t fanout = 4;
};

/// One line of a trace. Nodes are numbered y * width + x.
struct TracedPacket {
  Cycle cycle = 0;
  int32_t source = 0;
  std::vector<int32_t> destinations;
  int32_t flits = 1;
};

struct TrafficResult {
  double offered_rate = 0;
  /// Flits that left the mesh, per node per cycle.
  double accepted_rate = 0;
  Cycle cycles = 0;
  int64_t packets = 0;
  /// Packets that had not arrived when the run was ended. They count with their age, so latencies are then
  /// lower bounds.
  int64_t undelivered = 0;
  /// From a packet's creation to the ejection of its last tail.
  double mean_latency = 0;
  Cycle median_latency = 0;
  Cycle p99_latency = 0;
  Cycle max_latency = 0;
  /// The mean that the same packets would have on an idle mesh.
  double idle_latency = 0;
  /// During `cycles`.
  PortFlits flits;

  bool saturated() const { return undelivered > 0 || mean_latency > 3 * idle_latency; }
};

}  // namespace tilecast
