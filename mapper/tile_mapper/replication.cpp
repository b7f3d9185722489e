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
    pace_with(middle) <= enough ? most = middle : low = middle + 1;
  }
  return low;
}

bool pools_here(const Outline& outline, const Portion& portion) {
  return portion.has_root() && outline.layers[portion.layer].has_pool();
}

Spread with_replicas(const Outline& outline, const Portion& portion, int64_t replicas, int64_t copies) {
  return {replicas, copies, replicas > 1 && pools_here(outline, portion) ? 1 : 0};
}

double replica_pace(const Outline& outline, const Portion& portion, const Spread& spread) {
  double pace = 0;
  for (const Sketch& unit : sketch_replica(outline, portion, spread)) pace = std::max(pace, unit.load.pace());
  return pace;
}

int64_t most_copies(const Outline& outline, const Portion& portion) {
  const Cluster& cluster = outline.layers[portion.layer].clusters[portion.cluster];
  int64_t rows = 0;
  for (int64_t piece = portion.pieces.begin; piece < portion.pieces.end; ++piece)
    rows = std::max(rows, cluster.pieces[piece].rows());
  return rows == 0 ? 1
                   : std::min(outline.arch.tile.rows / rows,
                              weights_across(outline.arch.tile, outline.layers[portion.layer].weight_bits()) /
                                  cluster.columns.size());
}

/// By channels if that is enough, since strips need margins. It cannot take a unit below one pass for each
/// pixel.
void spread_pool(Spread& spread, const Outline& outline, const Portion& portion, double pace) {
  const CutLayer& cut = outline.layers[portion.layer];
  const auto pace_with = [&](int64_t units, int64_t replicas) {
    return sketch_pool(outline, portion, {1, 1, units, replicas}).load.pace();
  };
  const int64_t channels = cut.clusters[portion.cluster].columns.size();
  spread.pool_units = least_count(channels, pace, [&](int64_t count) { return pace_with(count, 1); });
  if (!cut.pool_strips || pace_with(spread.pool_units, 1) <= pace) return;
  spread.pool_replicas = least_count(cut.pool_strips->width(), pace,
                                     [&](int64_t count) { return pace_with(spread.pool_units, count); });
}

}  // namespace

Spread pinned_spread(const Outline& outline, const Portion& portion) {
  return with_replicas(outline, portion, outline.layers[portion.layer].pinned_replicas.value_or(1), 1);
}

Spread spread_for_pace(const Outline& outline, const Portion& portion, double pace) {
  const CutLayer& cut = outline.layers[portion.layer];
  Spread spread = pinned_spread(outline, portion);
  if (cut.can_replicate() && !cut.pinned_replicas) {
    const auto pace_with = [&](int64_t replicas, int64_t copies) {
      return replica_pace(outline, portion, with_replicas(outline, portion, replicas, copies));
    };
    const int64_t most = most_copies(outline, portion);
    const int64_t replicas =
        least_count(cut.strips.width(), pace, [&](int64_t count) { return pace_with(count, most); });
    spread =
        with_replicas(outline, portion, replicas,
                      least_count(most, pace, [&](int64_t count) { return pace_with(replicas, count); }));
  }
  if (spread.pool_units > 0 || !cut.can_replicate()) spread_pool(spread, outline, portion, pace);
  return spread;
}

double pace_of(const Outline& outline, const Portion& portion, const Spread& spread) {
  const double pool = spread.pool_units > 0 ? sketch_pool(outline, portion, spread).load.pace() : 0;
  if (spread.pool_units > 0 && !outline.layers[portion.layer].layer->matrix) return pool;
  return std::max(pool, replica_pace(outline, portion, spread));
}

}  // namespace tilecast
