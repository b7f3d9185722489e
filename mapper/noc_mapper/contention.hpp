// What the flows of a placed and routed stage do to each other on the links and ports that they share.
#pragma once

#include "arch/topology/topology.hpp"
#include "program/program.hpp"

namespace tilecast {

/// Has flows wait for fuller packets, where a packet for each pixel would crowd a link at `pace`. With
/// `hurries`, only those do that come from the mesh's edge, which wait only for room and so hold no frame up.
void fill_packets(Stage& stage, const Topology& topology, double pace, bool hurries);

/// For each flow, the most cycles of a frame for which other flows use any one link or port on its way.
IdVector<FlowId, double> rival_cycles(const Stage& stage, const Topology& topology);

}  // namespace tilecast
