#include "mapper/tile_mapper/replication.hpp"

#include "arch/cost/crossbar.hpp"

namespace tilecast {
namespace {

/// The least count, up to `most`, whose pace is within `wanted` or else nearly the best that any count gives.
template <class Pace>
int64_t least_count(int64_t most, double wanted, const Pace& pace_with) {
  constexpr double kNearly = 1.02;
  const double enough = std::max(wanted, kNearly * pace_with(most));
  int64_t low = 1;
  while (low < most) {
    const int64_t middle = (low + most) / 2;
    if (pace_with(middle) <= enough) {
      most = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

bool pools_here(const CutModel& cut_model, const Portion& portion) {
  return portion.has_root() && cut_model.layers[portion.layer].has_pool();
}

Replication with_replicas(const CutModel& cut_model, const Portion& portion, int64_t replicas,
                          int64_t copies) {
  return {replicas, copies, replicas > 1 && pools_here(cut_model, portion) ? 1 : 0};
}

double replica_pace(const CutModel& cut_model, const Portion& portion, const Replication& replication) {
  double pace = 0;
  for (const UnitEstimate& unit : estimate_replica(cut_model, portion, replication))
    pace = std::max(pace, unit.load.pace());
  return pace;
}

int64_t most_copies(const CutModel& cut_model, const Portion& portion) {
  const CutLayer& cut = cut_model.layers[portion.layer];
  const TileConfig& tile = cut_model.arch.tile_of(cut.runs_on.type);
  const Cluster& cluster = cut.clusters[portion.cluster];
  int64_t rows = 0;
  for (int64_t piece = portion.pieces.begin; piece < portion.pieces.end; ++piece)
    rows = std::max(rows, cluster.pieces[piece].rows());
  if (rows == 0 || cut.runs_on.is_engine) return 1;
  return std::min(tile.rows / rows, weights_across(tile, cut.weight_bits()) / cluster.columns.size());
}

/// By channels if that is enough, since strips need margins. It cannot take a unit below one pass for each
/// pixel.
void divide_pool(Replication& replication, const CutModel& cut_model, const Portion& portion, double pace) {
  const CutLayer& cut = cut_model.layers[portion.layer];
  const auto pace_with = [&](int64_t units, int64_t replicas) {
    return estimate_pool(cut_model, portion,
                         {.replicas = 1, .copies = 1, .pool_units = units, .pool_replicas = replicas})
        .load.pace();
  };
  const int64_t channels = cut.clusters[portion.cluster].columns.size();
  replication.pool_units = least_count(channels, pace, [&](int64_t count) { return pace_with(count, 1); });
  if (!cut.pool_strips || pace_with(replication.pool_units, 1) <= pace) return;
  replication.pool_replicas = least_count(cut.pool_strips->width(), pace, [&](int64_t count) {
    return pace_with(replication.pool_units, count);
  });
}

}  // namespace

Replication pinned_replication(const CutModel& cut_model, const Portion& portion) {
  return with_replicas(cut_model, portion, cut_model.layers[portion.layer].pinned_replicas.value_or(1), 1);
}

Replication replication_for_pace(const CutModel& cut_model, const Portion& portion, double pace) {
  const CutLayer& cut = cut_model.layers[portion.layer];
  Replication replication = pinned_replication(cut_model, portion);
  if (cut.is_sequential()) return replication;
  if (cut.can_replicate() && !cut.pinned_replicas) {
    const auto pace_with = [&](int64_t replicas, int64_t copies) {
      return replica_pace(cut_model, portion, with_replicas(cut_model, portion, replicas, copies));
    };
    const int64_t most = most_copies(cut_model, portion);
    const int64_t replicas =
        least_count(cut.strips.width(), pace, [&](int64_t count) { return pace_with(count, most); });
    replication =
        with_replicas(cut_model, portion, replicas,
                      least_count(most, pace, [&](int64_t count) { return pace_with(replicas, count); }));
  }
  if (replication.pool_units > 0 || !cut.can_replicate()) divide_pool(replication, cut_model, portion, pace);
  return replication;
}

double pace_of(const CutModel& cut_model, const Portion& portion, const Replication& replication) {
  const double pool =
      replication.pool_units > 0 ? estimate_pool(cut_model, portion, replication).load.pace() : 0;
  if (replication.pool_units > 0 && !cut_model.layers[portion.layer].layer->matrix) return pool;
  return std::max(pool, replica_pace(cut_model, portion, replication));
}

}  // namespace tilecast
