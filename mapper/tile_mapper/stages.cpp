// Cuts a model that is larger than the chip into stages.
#include <algorithm>
#include <functional>
#include <numeric>

#include "mapper/tile_mapper/stage_time.hpp"
#include "mapper/tile_mapper/tile_mapper.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// The greatest count, up to `most`, for which `fits` holds; it doubles first, so its cost follows the
/// answer.
template <class Fits>
int64_t most_that_fit(int64_t most, const Fits& fits) {
  int64_t good = 0;
  int64_t bad = 1;
  for (; bad <= most && fits(bad); bad *= 2) good = bad;
  bad = std::min(bad, most + 1);
  while (bad - good > 1) {
    const int64_t middle = (good + bad) / 2;
    if (fits(middle)) {
      good = middle;
    } else {
      bad = middle;
    }
  }
  return good;
}

class StageCutter {
 public:
  explicit StageCutter(const CutModel& cut_model)
      : cut_model_(cut_model), all_(whole_model(cut_model)), crossing_(crossing_bytes()) {}

  /// `choose` is given the number of stages so far, and gives one of `next`.
  std::vector<Portions> run(const std::function<Portions(size_t)>& choose) {
    std::vector<Portions> stages;
    while (first_ < std::ssize(all_)) {
      const Portions& taken = stages.emplace_back(choose(stages.size()));
      if (taken.front().pieces.begin == all_[first_].pieces.begin) {
        first_ += std::ssize(taken);
      } else {
        all_[first_].pieces.end = taken.front().pieces.begin;
      }
    }
    return stages;
  }

  /// What comes next and fits on that many tiles.
  Portions next(const TileCounts& tiles) const {
    const auto from_first = [&](int64_t count) {
      return Portions(all_.begin() + first_, all_.begin() + first_ + count);
    };
    const auto fits = [&](int64_t count) { return can_fit(cut_model_, from_first(count), tiles); };
    int64_t most = most_that_fit(std::ssize(all_) - first_, fits);
    while (most > 0 && cuts_loop(first_ + most)) --most;
    require(most > 0 || !cut_model_.layers[all_[first_].layer].loop,
            "the loop of the recurrent cell '{}' does not fit on the chip at once; give it more tiles or "
            "larger ones, or name the operator in mapping.host_operators",
            cut_model_.layers[all_[first_].layer].name());
    if (most == 0) return {split_off(all_[first_], tiles)};
    // The last quarter is given up if fewer bytes then have to wait off the chip.
    int64_t count = most;
    for (int64_t fewer = most - 1; 4 * fewer >= 3 * most; --fewer) {
      if (crossing_[first_ + fewer] < crossing_[first_ + count] && !cuts_loop(first_ + fewer) && fits(fewer))
        count = fewer;
    }
    return from_first(count);
  }

 private:
  /// Whether a stage that ended before that portion would end inside a loop.
  bool cuts_loop(int64_t next) const {
    if (next == 0 || next == std::ssize(all_)) return false;
    const std::optional<LayerId> loop = cut_model_.layers[all_[next].layer].loop;
    return loop && loop == cut_model_.layers[all_[next - 1].layer].loop;
  }

  /// Takes as many of a cluster's last pieces as fit. Their sums wait for the rest, so the root comes last.
  Portion split_off(const Portion& rest, const TileCounts& tiles) const {
    const auto last = [&](int64_t count) {
      return Portion{rest.layer, rest.cluster, {rest.pieces.end - count, rest.pieces.end}};
    };
    const int64_t count = most_that_fit(
        rest.pieces.size() - 1, [&](int64_t tried) { return can_fit(cut_model_, {last(tried)}, tiles); });
    const CutLayer& cut = cut_model_.layers[rest.layer];
    require(count > 0, "mapping.replicas: the {} replicas of '{}' do not fit on the chip's {} tiles",
            cut.pinned_replicas.value_or(1), cut.name(), tiles[cut.runs_on.type]);
    return last(count);
  }

  /// For a cut before each portion, and after the last: the bytes that are made before it and read after it.
  std::vector<int64_t> crossing_bytes() const {
    std::vector<int64_t> changes(all_.size() + 1);
    for (size_t index = 0; index < all_.size(); ++index) {
      const CutLayer& cut = cut_model_.layers[all_[index].layer];
      const StreamUse& use = cut_model_.streams[cut.output];
      if (!use.last_reader) continue;
      const int64_t bytes = use.stream.bytes_of(cut.clusters[all_[index].cluster].columns.size());
      changes[index + 1] += bytes;
      changes[std::ranges::upper_bound(all_, *use.last_reader, {}, &Portion::layer) - all_.begin()] -= bytes;
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    return changes;
  }

  const CutModel& cut_model_;
  Portions all_;
  std::vector<int64_t> crossing_;
  int64_t first_ = 0;
};

TileCounts quarters_of(TileCounts tiles, int64_t quarters) {
  for (int64_t& count : tiles) count = ceil_div(count * quarters, 4);
  return tiles;
}

Staging cut_evenly(const CutModel& cut_model, const TileCounts& tiles, const TileCounts& later_tiles) {
  StageCutter cutter(cut_model);
  return {cutter.run([&](size_t index) { return cutter.next(index == 0 ? tiles : later_tiles); }),
          later_tiles};
}

/// A smaller stage leaves more tiles for replicas, which pays where work outweighs loading. So each stage has
/// the size at which it gets through the model fastest.
Staging cut_for_replicas(const CutModel& cut_model, const TileCounts& tiles) {
  constexpr double kWorthMoreStages = 1.1;
  StageCutter cutter(cut_model);
  const auto choose = [&](size_t /*index*/) {
    Portions best;
    double fastest = 0;
    for (int64_t quarters = 4; quarters > 0; --quarters) {
      Portions tried = cutter.next(quarters_of(tiles, quarters));
      const double speed = stage_speed(cut_model, tried, tiles);
      if (!best.empty() && speed <= kWorthMoreStages * fastest) continue;
      fastest = speed;
      best = std::move(tried);
    }
    return best;
  };
  return {cutter.run(choose), tiles};
}

}  // namespace

std::vector<Staging> cut_into_stages(const CutModel& cut_model, const TileCounts& tiles) {
  if (Portions all = whole_model(cut_model); can_fit(cut_model, all, tiles))
    return {{{std::move(all)}, tiles}};
  std::vector<std::pair<double, Staging>> ranked = {{0, cut_evenly(cut_model, tiles, tiles)}};
  const MappingConfig& mapping = cut_model.arch.mapping;
  // Smaller stages might not hold those, or a loop.
  if (!mapping.replicas.empty() ||
      std::ranges::any_of(cut_model.layers, [](const CutLayer& cut) { return cut.loop.has_value(); }))
    return {ranked.front().second};
  ranked.front().first = batch_cycles(cut_model, ranked.front().second, tiles);
  const auto offer = [&](Staging staging, double worthwhile) {
    const double cycles = batch_cycles(cut_model, staging, tiles);
    ranked.emplace_back(cycles, std::move(staging));
    if (cycles < worthwhile * ranked.front().first) std::swap(ranked.front(), ranked.back());
  };
  if (mapping.replicate) offer(cut_for_replicas(cut_model, tiles), 1);
  // More stages may also leave tiles to the first alone. With many stages, that saves too little to try.
  constexpr size_t kFewStages = 8;
  constexpr double kWorthMoreSpills = 0.9;
  for (int64_t quarters = 3;
       quarters > 0 && ranked.front().second.stages.size() <= kFewStages && mapping.places.empty();
       --quarters)
    offer(cut_evenly(cut_model, tiles, quarters_of(tiles, quarters)), kWorthMoreSpills);
  // The model's time for a batch is rough, but seldom out by more than this.
  constexpr double kNearlyAsFast = 1.15;
  std::ranges::stable_sort(ranked.begin() + 1, ranked.end(), {}, &std::pair<double, Staging>::first);
  std::vector<Staging> stagings;
  for (auto& [cycles, staging] : ranked) {
    if (cycles <= kNearlyAsFast * ranked.front().first &&
        (stagings.empty() || cycles != ranked.front().first))
      stagings.push_back(std::move(staging));
  }
  return stagings;
}

}  // namespace tilecast
