// The reports of `noc`.
#pragma once

#include <string>
#include <vector>

#include "arch/topology/topology.hpp"
#include "sim/network/traffic_types.hpp"

namespace tilecast {

struct TrafficReport {
  Arch arch;
  Topology topology;
  /// A pattern's name, or a trace's.
  std::string traffic;
  /// One for each rate.
  std::vector<TrafficResult> points;
};

std::string traffic_text(const TrafficReport& report);
/// The figures of one point are at the top level; those of several are in `points`.
std::string traffic_json(const TrafficReport& report);
/// Latency against offered load.
std::string traffic_svg(const TrafficReport& report);

}  // namespace tilecast
