// Searches for the fastest pace at which a stage's units still fit on its tiles.
#include <cmath>
#include <set>

#include "mapper/tile_mapper/replication.hpp"
#include "mapper/tile_mapper/tile_mapper.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"

namespace tilecast {
namespace {

constexpr double kSlowest = 1e18;
/// A layer that is this much faster than the slowest adds next to nothing to the latency.
constexpr double kMostHaste = 4;

/// The least number from `low` to `high`, within 1%, for which `fits` holds. It holds for `high`.
template <class Fits>
double least_that_fits(double low, double high, const Fits& fits) {
  if (fits(low)) return low;
  while (high > 1.01 * low) {
    // A square root is rounded the same way on every machine.
    const double middle = std::sqrt(low * high);
    if (fits(middle)) {
      high = middle;
    } else {
      low = middle;
    }
  }
  return high;
}

class Planner {
 public:
  Planner(const CutModel& cut_model, const Portions& portions)
      : cut_model_(cut_model), portions_(portions), host_pace_(host_pace()) {}

  /// Tiles are shared as far as `pace` allows; by default, the pace that the units keep when each is alone.
  Plan plain(std::optional<double> pace) const {
    return plan(pace, [&](const Portion& portion) { return pinned_replication(cut_model_, portion); });
  }

  /// A layer holds a frame up for as long as the rows take that it must wait for. The sum of those times is
  /// least if each layer's speed goes with the square root of its wait over its tiles. `price` scales all
  /// those speeds.
  Plan replicated(double pace, std::optional<double> price = std::nullopt) const {
    return plan(pace, [&](const Portion& portion) {
      double own = pace;
      if (price) {
        const WindowAxis& y = cut_model_.layers[portion.layer].layer->window.y;
        const double lag = std::min(
            1.0, static_cast<double>((y.kernel - 1) * y.dilation + 2) / static_cast<double>(2 * y.input));
        own = std::clamp(std::sqrt(*price * static_cast<double>(portion.pieces.size()) *
                                   pace_of(cut_model_, portion, {}) / lag),
                         pace / kMostHaste, pace);
      }
      return replication_for_pace(cut_model_, portion, own);
    });
  }

  /// What no number of replicas can beat.
  double best_pace() const {
    double pace = host_pace_;
    for (const Portion& portion : portions_)
      pace = std::max(pace, pace_of(cut_model_, portion, replication_for_pace(cut_model_, portion, 0)));
    return pace;
  }

 private:
  template <class Choose>
  Plan plan(std::optional<double> pace, const Choose& choose) const {
    check_interrupt();
    Plan made;
    for (const Portion& portion : portions_) made.replications.push_back(choose(portion));
    made.units = estimate_stage(cut_model_, portions_, made.replications);
    made.least_pace = host_pace_;
    for (const UnitEstimate& unit : made.units) made.least_pace = std::max(made.least_pace, unit.least_pace);
    made.packed = pack_units(made.units, cut_model_.arch, pace.value_or(made.least_pace));
    return made;
  }

  /// For what the stage must fetch from the mesh's edge or send to it, if each byte goes once.
  double host_pace() const {
    if (portions_.empty()) return 1;
    const auto bytes_of = [&](StreamId id, int64_t channels) {
      return cut_model_.streams[id].stream.bytes_of(channels);
    };
    std::map<StreamId, int64_t> fetched;
    std::set<StreamId> made;
    // With the host, and in the memory for spills if there is one.
    std::array<int64_t, 2> in{};
    std::array<int64_t, 2> out{};
    const Store spills = store_of(cut_model_.arch, Contents::kSpills);
    for (const Portion& portion : portions_) {
      const CutLayer& cut = cut_model_.layers[portion.layer];
      const Cluster& cluster = cut.clusters[portion.cluster];
      const Range read =
          cluster.pieces[portion.pieces.begin].channels.hull(cluster.pieces[portion.pieces.end - 1].channels);
      int64_t at = 0;
      for (const Box& box : cut.input) {
        const int64_t channels = read.overlap({at, at + box.channels.size()}).size();
        at += box.channels.size();
        if (!made.contains(box.stream))
          fetched[box.stream] = std::max(fetched[box.stream], bytes_of(box.stream, channels));
      }
      // The sums of a cluster that is split wait between its stages.
      const int64_t sums =
          cut.layer->window.output_pixels() *
          ceil_div(cluster.columns.size() * cut_model_.arch.tile_of(cut.runs_on.type).sum_bits, 8);
      if (portion.pieces.end < std::ssize(cluster.pieces)) in.at(spills.is_memory ? 1 : 0) += sums;
      if (!portion.has_root()) {
        out.at(spills.is_memory ? 1 : 0) += sums;
        continue;
      }
      made.insert(cut.output);
      const std::optional<LayerId> reader = cut_model_.streams[cut.output].last_reader;
      if (!reader || *reader > portions_.back().layer)
        out.at(reader && spills.is_memory ? 1 : 0) += bytes_of(cut.output, cluster.columns.size());
    }
    for (const auto& [stream, bytes] : fetched)
      in.at(!cut_model_.streams[stream].from_host && spills.is_memory ? 1 : 0) += bytes;
    return std::max({1.0, static_cast<double>(std::max(in[0], out[0])) * cut_model_.arch.host_byte_cycles(),
                     static_cast<double>(std::max(in[1], out[1])) * spills.byte_cycles});
  }

  const CutModel& cut_model_;
  const Portions& portions_;

  double host_pace_;
};

bool same_plan(const Plan& a, const Plan& b) {
  return a.replications == b.replications && a.packed.packing.tile_of == b.packed.packing.tile_of;
}

}  // namespace

Plan plain_plan(const CutModel& cut_model, const Portions& portions, double enough) {
  const Planner planner(cut_model, portions);
  Plan plan = planner.plain(std::nullopt);
  return enough > plan.least_pace ? planner.plain(enough) : plan;
}

bool can_fit(const CutModel& cut_model, const Portions& portions, const TileCounts& tiles) {
  return Planner(cut_model, portions).plain(kSlowest).packed.packing.fits(tiles);
}

std::vector<Plan> plan_stage(const CutModel& cut_model, const Portions& portions, const TileCounts& tiles,
                             double enough) {
  const Planner planner(cut_model, portions);
  const auto fits = [&](const Plan& plan) { return plan.packed.packing.fits(tiles); };
  std::vector<Plan> plans;
  const auto offer = [&](Plan plan) {
    if (fits(plan) && std::ranges::none_of(plans, [&](const Plan& other) { return same_plan(plan, other); }))
      plans.push_back(std::move(plan));
  };
  const double natural = planner.plain(std::nullopt).least_pace;
  const MappingConfig& mapping = cut_model.arch.mapping;
  if (mapping.replicate) {
    const double fastest = least_that_fits(std::max(enough, planner.best_pace()), kSlowest,
                                           [&](double pace) { return fits(planner.replicated(pace)); });
    // Where tiles are left over, a plan for a shorter pace leaves its parts time to spare.
    const bool is_basic = mapping.effort == MappingEffort::kBasic || mapping.objective == Objective::kLatency;
    for (const double slower : is_basic ? std::vector{1.0, 1.25, 1.6, 2.2, 3.5}
                                        : std::vector{1.0, 0.85, 1.04, 1.12, 1.25, 1.6, 2.2, 3.5}) {
      const double pace = fastest * slower;
      if (slower > 1 && pace > natural) break;
      offer(planner.replicated(pace));
      if (mapping.objective != Objective::kLatency) continue;
      offer(planner.replicated(pace, least_that_fits(1e-6, kSlowest, [&](double price) {
                                 return fits(planner.replicated(pace, price));
                               })));
    }
  }
  const double pace = least_that_fits(std::max(enough, natural), kSlowest,
                                      [&](double tried) { return fits(planner.plain(tried)); });
  for (const double shared : {1.0, 0.5, 0.0}) offer(planner.plain(pace * shared));
  ensure(!plans.empty(), "a stage was cut to fit, but no plan does");
  return plans;
}

}  // namespace tilecast
