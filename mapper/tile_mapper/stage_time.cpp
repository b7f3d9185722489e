#include "mapper/tile_mapper/stage_time.hpp"

#include <numeric>

#include "arch/following.hpp"
#include "arch/memories.hpp"

namespace tilecast {
namespace {

double frames_of(const Arch& arch) {
  return static_cast<double>(arch.mapping.objective == Objective::kLatency ? 1 : arch.mapping.batch);
}

struct LoadTime {
  double transfer = 0;
  double writing = 0;
  /// Whether every tile has a bank to spare.
  bool overlaps = true;

  double cycles() const { return std::max(transfer, writing); }
};

/// A crossbar with a bank for each of `stages` is never loaded.
LoadTime load_time(const Arch& arch, const Plan& plan, int64_t stages) {
  const double byte_cycles = store_of(arch, Contents::kWeights).byte_cycles;
  LoadTime time;
  for (const UnitEstimate& unit : plan.units) {
    const TileView view(arch, unit.runs_on.type);
    if (!unit.read || (!unit.runs_on.is_engine && view.tile.weight_banks >= stages)) continue;
    if (unit.key.replica == 0) time.transfer += static_cast<double>(unit.read->stored_bytes()) * byte_cycles;
    if (!unit.runs_on.is_engine)
      time.writing = std::max(time.writing, static_cast<double>(view.tile.rows * write_cycles(view)));
    if (unit.runs_on.is_engine || view.tile.weight_banks == 1) time.overlaps = false;
  }
  return time;
}

/// Filling up takes about half a frame.
double paces_in_a_batch(const Arch& arch) { return frames_of(arch) + 0.5; }

double work_time(const Arch& arch, const Plan& plan) {
  return paces_in_a_batch(arch) * std::max(plan.least_pace, plan.packed.packing.pace);
}

double tiles_in_all(const TileCounts& tiles) {
  return static_cast<double>(std::accumulate(tiles.begin(), tiles.end(), int64_t{0}));
}

}  // namespace

double batch_cycles(const CutModel& cut_model, const Staging& staging, const TileCounts& tiles) {
  double cycles = 0;
  double work = 0;
  for (const Portions& portions : staging.stages) {
    const bool is_first = &portions == staging.stages.data();
    const Plan plan = plan_stage(cut_model, portions, is_first ? tiles : staging.later_tiles).front();
    LoadTime load = load_time(cut_model.arch, plan, std::ssize(staging.stages));
    if (is_first) load.transfer *= tiles_in_all(staging.later_tiles) / tiles_in_all(tiles);
    cycles += std::max(0.0, load.cycles() - (load.overlaps ? work : 0));
    work = work_time(cut_model.arch, plan);
    cycles += work;
  }
  return cycles;
}

double stage_speed(const CutModel& cut_model, const Portions& portions, const TileCounts& tiles) {
  const Arch& arch = cut_model.arch;
  const Plan plan = plan_stage(cut_model, portions, tiles).front();
  const LoadTime load = load_time(arch, plan, std::numeric_limits<int64_t>::max());
  double done = load.transfer;
  for (const UnitEstimate& unit : plain_plan(cut_model, portions).units)
    done += frames_of(arch) * std::max(unit.load.crossbar, unit.load.vector) / tiles_in_all(tiles);
  const double work = work_time(arch, plan);
  return done / (load.overlaps ? std::max(load.cycles(), work) : load.cycles() + work);
}

double hidden_pace(const CutModel& cut_model, const Staging& staging, size_t stage) {
  // A plan's pace leaves out contention, and weights on their way add to that.
  constexpr double kMargin = 0.5;
  if (stage + 1 == staging.stages.size()) return 0;
  const LoadTime next =
      load_time(cut_model.arch, plain_plan(cut_model, staging.stages[stage + 1]), std::ssize(staging.stages));
  return next.overlaps ? kMargin * next.cycles() / paces_in_a_batch(cut_model.arch) : 0;
}

double loading_per_frame(const Arch& arch, const Plan& plan, int64_t stages) {
  const Store store = store_of(arch, Contents::kWeights);
  const double multicast_cycles =
      std::max(store.byte_cycles, arch.noc.byte_cycles(true) / static_cast<double>(store.ports));
  double transfer = 0;
  double writing = 0;
  for (size_t index = 0; index < plan.units.size(); ++index) {
    const UnitEstimate& unit = plan.units[index];
    const TileView view(arch, unit.runs_on.type);
    if (!unit.read || (!unit.runs_on.is_engine && view.tile.weight_banks >= stages)) continue;
    if (unit.key.replica == 0)
      transfer += static_cast<double>(unit.read->stored_bytes()) *
                  (plan.replications[unit.portion].replicas > 1 ? multicast_cycles : store.byte_cycles);
    if (unit.runs_on.is_engine) continue;
    const int64_t rows = plan.packed.corners[UnitId(index)].y + unit.rows * unit.copies;
    writing = std::max(writing, static_cast<double>(rows * write_cycles(view)));
  }
  return std::max(transfer, writing) / paces_in_a_batch(arch);
}

}  // namespace tilecast
