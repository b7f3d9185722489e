// The cycles for which one frame keeps each part of a placed and routed stage at work, if all packets are
// full.
#pragma once

#include <map>
#include <vector>

#include "arch/topology/topology.hpp"
#include "program/measurements.hpp"
#include "program/model/work.hpp"

namespace tilecast {

/// A link's time for that many bytes.
inline double link_cycles(double bytes, bool is_multicast, const NocConfig& noc) {
  return bytes * noc.byte_cycles(is_multicast);
}
inline double link_cycles(int64_t bytes, const Flow& flow, const NocConfig& noc) {
  return link_cycles(static_cast<double>(bytes), is_multicast(flow.route), noc);
}

/// What a receiver must have room for, to keep a flow over that way at the full rate of its links.
inline int64_t bytes_in_flight(const Topology& topology, Way way) {
  const NocConfig& noc = topology.noc();
  const int64_t cycles = topology.header_cycles(way) + topology.grant_cycles(way);
  return (ceil_div(cycles, topology.flit_gap(way)) + 3 * noc.packet_flits) * noc.link_bits / 8;
}

/// Gives each of `flows` a port. The largest choose first, and each takes the nearest to its `tiles` that
/// stays within a fair share of the bytes.
void share_ports(Stage& stage, std::vector<FlowId> flows,
                 const IdVector<FlowId, std::vector<Position>>& tiles, const std::vector<Attachment>& ports);

struct HostLoad {
  double sending = 0;
  double receiving = 0;
};

/// A link between routers, or a port between a router and its tile or the host, that carries something.
struct LinkLoad {
  int32_t mesh = 0;
  Attachment at;
  /// Into the router, from its tile or the host; otherwise out of the router.
  bool is_injection = false;
  int64_t bytes = 0;
  /// Each takes its link's `flit_cycles`.
  double flits = 0;
};

std::map<Position, UnitWork> tile_loads(const Stage& stage, const Arch& arch);
std::map<Attachment, HostLoad> host_loads(const Stage& stage, const Arch& arch);
std::vector<LinkLoad> link_loads(const Stage& stage, const NocConfig& noc);

/// The most work of any one part.
struct StageLoad {
  /// Of crossbars, vector units, the host's ports and the memory for spills.
  double engines = 1;
  /// Of links, and of the ports between tiles and routers.
  double links = 0;
  /// Of the ports alone, which no placement changes; and of the links between routers alone.
  double ports = 0;
  double between_routers = 0;

  /// No run's frames can follow each other more closely for long.
  double pace() const { return std::max(engines, links); }
};

StageLoad stage_load(const Stage& stage, const Arch& arch, const Topology& topology);

/// The most cycles for which those flits keep any link or port busy.
double busiest_link_cycles(const PortFlits& flits, const Topology& topology);

}  // namespace tilecast
