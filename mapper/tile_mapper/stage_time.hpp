// Rough times of stages, for comparing cuts before anything is placed.
#pragma once

#include "mapper/tile_mapper/tile_mapper.hpp"

namespace tilecast {

/// Each stage is loaded, fills up, and then keeps its pace. With a second bank, it is loaded while the one
/// before it works.
double batch_cycles(const CutModel& cut_model, const Staging& staging, const TileCounts& tiles);

/// How much of the model's loading and work one stage among many gets done in a cycle.
double stage_speed(const CutModel& cut_model, const Portions& portions, const TileCounts& tiles);

/// A pace at which the stage's work is hidden by the next one's loading, so that replicas gain nothing more.
/// It is 0 if the two cannot overlap.
double hidden_pace(const CutModel& cut_model, const Staging& staging, size_t stage);

/// What loading a plan's weights adds to each frame of a batch, if it is one of that many stages. Copies have
/// more rows to write, and the packets for replicas are multicast, and so shorter.
double loading_per_frame(const Arch& arch, const Plan& plan, int64_t stages);

}  // namespace tilecast
