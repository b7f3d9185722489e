// Drives the mesh with packets that carry nothing.
#pragma once

#include "sim/network/traffic_types.hpp"

namespace tilecast {

/// The cycles from a packet's creation to its tail's ejection on an idle mesh, `links` links away.
Cycle idle_latency(const NocConfig& noc, int64_t links, int64_t flits);

/// Each node creates packets at random, and queues them without limit. Past saturation the run still ends,
/// after at most as many cycles again as it measures, and its memory does not grow.
TrafficResult run_traffic(MeshSize mesh, const NocConfig& noc, const SyntheticTraffic& traffic);
/// Runs until every packet has arrived. Each node sends its packets in order of their cycles.
TrafficResult run_trace(MeshSize mesh, const NocConfig& noc, std::vector<TracedPacket> trace);

}  // namespace tilecast
