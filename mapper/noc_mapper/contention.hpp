// What the flows of a placed and routed stage do to each other on the links and ports that they share.
#pragma once

#include "arch/topology/topology.hpp"
#include "program/program.hpp"

namespace tilecast {

/// Has flows wait for fuller packets, where a packet for each pixel would crowd a link at `pace`. With
/// `hurries`, only those do that come from the mesh's edge, which wait only for room and so hold no frame up.
void fill_packets(Stage& stage, const Topology& topology, double pace, bool hurries);

/// The routers into which a port sends nearly all the time at `pace`; with `edge_only`, a port of the host or
/// a memory. It never makes up for a cycle that it loses there, to another flow or to its own second branch.
std::vector<Position> pressed_routers(const Stage& stage, const Topology& topology, double pace,
                                      bool edge_only);

/// For each flow, the most cycles of a frame for which other flows use any one link or port on its way.
IdVector<FlowId, double> rival_cycles(const Stage& stage, const Topology& topology);

}  // namespace tilecast
