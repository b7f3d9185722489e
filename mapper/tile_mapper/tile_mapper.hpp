// Layers to stages of units, and the flows between them.
#pragma once

#include "arch/topology/floor.hpp"
#include "mapper/tile_mapper/pack.hpp"

namespace tilecast {

/// What `mapping.tile_type` names for each layer, or else what suits it.
TypeChoices choose_types(const Model& model, const Arch& arch, const TileCounts& tiles);

struct Staging {
  /// There is only one if the model fits.
  std::vector<Portions> stages;
  /// Stages after the first keep to this many tiles, so that its weights can stay in the rest.
  TileCounts later_tiles;
};
/// The first is the fastest by the performance model, and any others are not much slower.
std::vector<Staging> cut_into_stages(const CutModel& cut_model, const TileCounts& tiles);

/// One way to fill a stage.
struct Plan {
  std::vector<Replication> replications;
  std::vector<UnitEstimate> units;
  Packed packed;
  /// No placement can make frames follow each other faster than this.
  double least_pace = 0;
};

/// With no replicas but the pinned ones, and tiles shared only where that costs no throughput, or leaves a
/// pace of `enough` cycles.
Plan plain_plan(const CutModel& cut_model, const Portions& portions, double enough = 0);
/// Whether they fit, with tiles shared wherever weights and buffers do.
bool can_fit(const CutModel& cut_model, const Portions& portions, const TileCounts& tiles);

/// Plans for at most `tiles` tiles. The first is the best if the mesh's links keep up; later ones ask less of
/// them. No replica is made to go faster than a pace of `enough` cycles.
std::vector<Plan> plan_stage(const CutModel& cut_model, const Portions& portions, const TileCounts& tiles,
                             double enough = 0);

/// Units have no places yet, flows no routes and inlets no sizes. Partial sums go straight to their roots.
Stage build_stage(const CutModel& cut_model, const Portions& portions, const Plan& plan);

}  // namespace tilecast
