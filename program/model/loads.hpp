// The cycles for which one frame keeps each part of a placed and routed stage at work.
#pragma once

#include <map>
#include <vector>

#include "program/model/dataflow.hpp"

namespace tilecast {

struct HostLoad {
  double sending = 0;
  double receiving = 0;
};

std::map<Position, UnitWork> tile_loads(const Stage& stage, const Dataflow& dataflow, const Arch& arch);
std::map<Attachment, HostLoad> host_loads(const Stage& stage, const Dataflow& dataflow,
                                          const HostConfig& host);

/// The most work of any one part, if all packets are full.
struct StageLoad {
  /// Of crossbars, vector units and the host.
  double engines = 1;
  /// Of links, and of the ports between tiles and routers.
  double links = 0;

  double pace() const { return std::max(engines, links); }
};

StageLoad stage_load(const Stage& stage, const Dataflow& dataflow, const Arch& arch, MeshSize mesh);

}  // namespace tilecast
