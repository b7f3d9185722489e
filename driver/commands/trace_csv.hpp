#pragma once

#include <string_view>
#include <vector>

#include "sim/network/traffic_types.hpp"

namespace tilecast {

/// A CSV file whose header names the columns cycle, source, destination and perhaps flits, in any order.
/// A destination is a node, or several with spaces between them. Other columns are named in `warnings`.
std::vector<TracedPacket> parse_trace(std::string_view csv, MeshSize mesh, const NocConfig& noc,
                                      std::vector<std::string>& warnings);

}  // namespace tilecast
