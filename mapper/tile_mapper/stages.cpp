// Cuts a model that is larger than the chip into stages.
#include <algorithm>
#include <numeric>

#include "mapper/tile_mapper/tile_mapper.hpp"
#include "program/model/reload.hpp"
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
  StageCutter(const CutModel& cut_model, TileCounts tiles)
      : cut_model_(cut_model), tiles_(std::move(tiles)), all_(whole_model(cut_model)) {}

  std::vector<Portions> run() {
    if (fits(all_)) return {all_};
    const std::vector<int64_t> crossing = crossing_bytes();
    std::vector<Portions> stages;
    for (int64_t first = 0; first < std::ssize(all_);) {
      const auto from_first = [&](int64_t count) {
        return Portions(all_.begin() + first, all_.begin() + first + count);
      };
      const int64_t most =
          most_that_fit(std::ssize(all_) - first, [&](int64_t count) { return fits(from_first(count)); });
      if (most == 0) {
        stages.push_back({split_off(all_[first])});
        continue;
      }
      // The last quarter is given up if fewer bytes then have to wait in the host's memory.
      int64_t count = most;
      for (int64_t fewer = most - 1; 4 * fewer >= 3 * most; --fewer) {
        if (crossing[first + fewer] < crossing[first + count] && fits(from_first(fewer))) count = fewer;
      }
      stages.push_back(from_first(count));
      first += count;
    }
    return stages;
  }

 private:
  bool fits(const Portions& portions) const { return can_fit(cut_model_, portions, tiles_); }

  /// Takes as many of a cluster's last pieces as fit. Their sums wait for the rest, so the root comes last.
  Portion split_off(Portion& rest) const {
    const auto last = [&](int64_t count) {
      return Portion{rest.layer, rest.cluster, {rest.pieces.end - count, rest.pieces.end}};
    };
    const int64_t count =
        most_that_fit(rest.pieces.size() - 1, [&](int64_t tried) { return fits({last(tried)}); });
    const CutLayer& cut = cut_model_.layers[rest.layer];
    require(count > 0, "mapping.replicas: the {} replicas of '{}' do not fit on the chip's {} tiles",
            cut.pinned_replicas.value_or(1), cut.name(), tiles_[cut.runs_on.type]);
    const Portion taken = last(count);
    rest.pieces.end -= count;
    return taken;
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
  TileCounts tiles_;
  Portions all_;
};

TileCounts quarters_of(TileCounts tiles, int64_t quarters) {
  for (int64_t& count : tiles) count = ceil_div(count * quarters, 4);
  return tiles;
}

/// A rough figure for comparing cuts: each stage is programmed, fills up, and then keeps its pace.
double batch_cycles(const CutModel& cut_model, const std::vector<Portions>& stages, const TileCounts& tiles) {
  const Arch& arch = cut_model.arch;
  const int64_t frames = arch.mapping.objective == Objective::kLatency ? 1 : arch.mapping.batch;
  double cycles = 0;
  for (const Portions& portions : stages) {
    const Plan plan = plan_stage(cut_model, portions, tiles).front();
    int64_t bytes = 0;
    for (const UnitEstimate& unit : plan.units) bytes += unit.read ? unit.read->stored_bytes() : 0;
    cycles += programming_cycles({.bytes = bytes, .rows = arch.tile.rows}, arch) +
              (static_cast<double>(frames) + 0.5) * std::max(plan.least_pace, plan.packed.packing.pace);
  }
  return cycles;
}

}  // namespace

std::vector<Portions> cut_into_stages(const CutModel& cut_model, const TileCounts& tiles) {
  std::vector<Portions> best = StageCutter(cut_model, tiles).run();
  const MappingConfig& mapping = cut_model.arch.mapping;
  if (best.size() == 1 || !mapping.replicate || !mapping.replicas.empty()) return best;
  // More stages leave more tiles for replicas.
  double least = batch_cycles(cut_model, best, tiles);
  for (const int64_t quarters : {3, 2, 1}) {
    std::vector<Portions> stages = StageCutter(cut_model, quarters_of(tiles, quarters)).run();
    const double cycles = batch_cycles(cut_model, stages, tiles);
    if (cycles >= least) continue;
    least = cycles;
    best = std::move(stages);
  }
  return best;
}

}  // namespace tilecast
