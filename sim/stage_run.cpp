#include "sim/stage_run.hpp"

#include <algorithm>

namespace tilecast {
namespace {

const Loading& loading_of(const ChipParts& parts, size_t stage) {
  static const Loading none;
  return parts.is_staged ? parts.schedule.loadings[stage] : none;
}

std::optional<Loading> grown_loading(const ChipParts& parts, size_t stage, Range frames) {
  if (parts.options.prompt_frames == 0) return std::nullopt;
  const int64_t first = parts.options.first_frame;
  return loading_of(parts, stage)
      .for_tokens(parts.program.stages[stage], {first + frames.begin, first + frames.end});
}

/// Ports count the flits of all stages together, so one's are found from its routes.
PortFlits flits_of(const Program& program, const Stage& stage, const IdVector<FlowId, FlowCounters>& counts) {
  const int64_t ports = program.mesh.routers() * kSides;
  PortFlits flits;
  flits.out.resize(ports * program.arch.noc.meshes());
  flits.injected.resize(flits.out.size());
  for (const FlowId id : stage.flows.ids()) {
    const Flow& flow = stage.flows[id];
    const int64_t first = ports * flow.mesh_number(program.arch.noc);
    const Attachment source = source_of(flow, stage);
    flits.injected[first + program.mesh.port_index(source.router, source.side)] += counts[id].flits;
    for_each_exit(flow.route, [&](Position router, Side side) {
      flits.out[first + program.mesh.port_index(router, side)] += counts[id].flits;
    });
  }
  return flits;
}

}  // namespace

StageRun::StageRun(ChipParts& parts, size_t stage, Range frames, int64_t number, Cycle now)
    : parts_(parts),
      stage_(stage),
      frames_(frames),
      own_loading_(grown_loading(parts, stage, frames)),
      loading_(own_loading_ ? *own_loading_ : loading_of(parts, stage)),
      follower_(follow(false)),
      load_follower_(follower_ && !loading_.stage.flows.empty() ? follow(true) : nullptr),
      weights_(flows_of(true, 2 * number, load_follower_.get())),
      flows_(flows_of(false, 2 * number + 1, work_observer())),
      weights_edge_(weights_, parts.edge),
      edge_(flows_, parts.edge) {
  for (const StageFlows* flows : {&weights_, &flows_}) {
    const SimulatedStage& simulated = flows->simulated();
    if (simulated.observer != nullptr)
      simulated.observer->begin_stage(simulated.stage, simulated.dataflow, parts.options.reload);
  }
  add_visits();
  for (size_t input = 0; input < loading_.matrices.size(); ++input)
    weights_edge_.offer(input, loading_.weights(parts.program.stages[stage], input), now);
}

std::unique_ptr<Observer> StageRun::follow(bool is_loading) const {
  Observer* observer = parts_.options.observer;
  return observer != nullptr ? observer->follow(stage_, is_loading, frames_.begin) : nullptr;
}

Observer* StageRun::work_observer() {
  if (follower_) return follower_.get();
  return parts_.is_staged && parts_.options.observer != nullptr ? &replay_ : parts_.options.observer;
}

StageFlows StageRun::flows_of(bool is_loading, int64_t turn, Observer* observer) {
  const Stage& stage = is_loading ? loading_.stage : parts_.program.stages[stage_];
  const MemoryMap& map = parts_.schedule.map;
  return {stage, [&](const Dataflow& dataflow, IdVector<ReceiverId, GrantWire>& grants) {
            return SimulatedStage{
                .program = parts_.program,
                .topology = parts_.schedule.floor.topology,
                .stage = stage,
                .dataflow = dataflow,
                .extents = is_loading ? map.of_loadings[stage_] : map.of_stages[stage_],
                .grants = grants,
                .messages = parts_.messages,
                .turn = turn,
                .frames = is_loading ? 1 : frames_.size(),
                .first_frame = parts_.options.first_frame + frames_.begin,
                .is_gated = parts_.is_staged,
                .with_values = parts_.options.values != nullptr,
                .watch_inlets = parts_.options.watch_inlets && !is_loading,
                .observer = observer,
                .caches = parts_.options.prompt_frames > 0 ? &parts_.caches[stage_] : nullptr};
          }};
}

void StageRun::add_visits() {
  std::map<Position, std::vector<UnitId>> written;
  for (const UnitId id : loading_.stage.units.ids()) written[loading_.stage.units[id].position].push_back(id);
  // A tile that only attends has nothing to write, but takes its turn at the banks.
  for (const auto& [at, banks] : loading_.free_banks) written[at];
  for (const auto& [at, units] : written)
    parts_.tiles.at(at).add_writer(visits_[at], loading_, weights_, units);
  const Stage& stage = flows_.simulated().stage;
  for (const UnitId id : stage.units.ids()) visits_[stage.units[id].position].units.push_back(id);
  for (auto& [at, visit] : visits_) parts_.tiles.at(at).add(visit, flows_);
}

void StageRun::open(Cycle now) {
  is_open_ = true;
  opened_at_ = now;
  for (auto& [at, visit] : visits_) parts_.tiles.at(at).allow(visit, now);
}

void StageRun::note_frames(Cycle now) {
  Observer* observer = flows_.simulated().observer;
  for (; frames_done_ < edge_.collected(); ++frames_done_) {
    frame_end_ = now;
    if (observer != nullptr && observer != parts_.options.observer) observer->end_frame(now);
  }
}

bool StageRun::is_over() const {
  return frames_done_ == frames_.size() &&
         std::ranges::all_of(visits_, [](const auto& entry) { return entry.second.cycles.end != kNever; });
}

void StageRun::add_counters(Counters& counters) const {
  counters.units.resize(flows_.simulated().stage.units.size());
  for (const auto& [at, visit] : visits_) visit.occupant->add_counters(counters);
  flows_.add_counters(counters);
}

StageResult StageRun::finish() {
  StageResult result{.stage = stage_,
                     .first_frame = frames_.begin,
                     .loading = {kNever, 0},
                     .working = {visits_.empty() ? opened_at_ : kNever, frame_end_}};
  Counters& counters = result.counters;
  add_counters(counters);
  for (const auto& [at, visit] : visits_) {
    result.working.begin = std::min(result.working.begin, visit.cycles.begin);
    if (visit.writer)
      result.loading = {std::min(result.loading.begin, visit.writer->cycles().begin),
                        std::max(result.loading.end, visit.writer->cycles().end)};
    for (const UnitId id : visit.units) counters.units[id].present_cycles = visit.cycles.size();
  }
  const Cycle start = result.working.begin;
  if (result.loading.empty()) result.loading = {start, start};
  for (UnitCounters& unit : counters.units) {
    for (Range& frame : unit.frames) frame = {frame.begin - start, frame.end - start};
  }
  Counters of_weights;
  weights_.add_counters(of_weights);
  const SimulatedStage& simulated = flows_.simulated();
  counters.frames = frames_.size();
  counters.cycles = result.working.size();
  counters.loads = of_weights.flows;
  counters.flits = flits_of(parts_.program, simulated.stage, counters.flows);
  result.weight_flits = flits_of(parts_.program, loading_.stage, counters.loads);

  if (load_follower_) load_follower_->end_stage(result.loading);
  if (follower_) follower_->end_stage(result.working);
  if (Observer* observer = parts_.options.observer; observer != nullptr && !follower_) {
    observer->begin_stage(simulated.stage, simulated.dataflow, {result.loading.begin, start});
    replay_.replay(*observer, start);
  }
  return result;
}

}  // namespace tilecast
