// Drives the mesh with packets that carry nothing.
#pragma once

#include "arch/topology/topology.hpp"
#include "sim/network/traffic_types.hpp"

namespace tilecast {

/// The cycles from a packet's creation to its tail's ejection on an idle mesh. For a packet that is longer
/// than a virtual channel, it is a lower bound.
Cycle idle_latency(const Topology& topology, Way way, int64_t flits);

/// Each node creates packets at random, and queues them without limit. Past saturation the run still ends,
/// after at most as many cycles again as it measures, and its memory does not grow.
TrafficResult run_traffic(const Topology& topology, const SyntheticTraffic& traffic);
/// Runs until every packet has arrived. Each node sends its packets in order of their cycles.
TrafficResult run_trace(const Topology& topology, std::vector<TracedPacket> trace);

}  // namespace tilecast
