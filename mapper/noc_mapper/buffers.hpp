#pragma once

#include "mapper/noc_mapper/noc_mapper.hpp"
#include "program/model/dataflow.hpp"

namespace tilecast {

/// Sizes in pixels.
struct BufferSizes {
  IdVector<ReceiverId, int64_t> inlets;
  IdVector<FlowId, int64_t> queues;
};

/// Grows each inlet that blocks an untimed run until a frame finishes (Parks, 1995).
void grow_until_live(Stage& stage, const Dataflow& dataflow);

/// What keeps the slowest part at work: the most that each buffer holds in a run with no limits on them,
/// whose input comes at that part's pace, and whose packets take twice their time on an idle mesh. Each flow
/// may also be held up for `rival_wait` of the work of the others on its busiest link or tile.
BufferSizes sizes_for_throughput(const Stage& stage, const Dataflow& dataflow, const Arch& arch,
                                 const Topology& topology, double rival_wait);

}  // namespace tilecast
