#include "sim/chip.hpp"

#include "program/model/deadlock.hpp"
#include "program/model/untimed.hpp"
#include "sim/host/host_port.hpp"
#include "sim/memory/image.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// Two stages may work, and a tile is loaded for at most two more.
constexpr size_t kRunsInHand = 4;

Precedence precedence_for(const Program& program, const SimulationOptions& options) {
  return options.all_stages ? Precedence(program) : Precedence(program, options.stage);
}

}  // namespace

RunningChip::RunningChip(const Program& program, const Schedule& schedule, SimulationOptions options,
                         const Surroundings& around)
    : options_(std::move(options)),
      around_(around),
      parts_{.program = program,
             .schedule = schedule,
             .options = options_,
             .is_staged = options_.all_stages && takes_turns(program),
             .edge = {.host_alarm = around.host_alarm}},
      batch_(parts_.is_staged ? program.arch.mapping.batch : 1),
      host_(program, precedence_for(program, options_), options_, batch_, around.host_alarm) {
  const bool with_values = options_.values != nullptr;
  require(!with_values || options_.all_stages || program.stages.size() == 1 ||
              !store_of(program.arch, Contents::kSpills).is_memory,
          "one stage by itself has no values for the spills that a memory holds; set all_stages");
  require(!with_values || !program.prompt ||
              (options_.prompt_frames > 0 && options_.first_frame == 0 &&
               options_.frames <= program.prompt->fed_tokens()),
          "the program goes on with a prompt, so it has values only for that text");
  if (parts_.is_staged) {
    // The next batch's operators may run while this one is on the chip.
    options_.frames_in_flight = 2 * batch_;
    // Stages that were routed without regard to each other must not share the mesh. XY routes suit them all.
    if (route_cycle(program.stages, program.mesh).empty()) most_open_ = 2;
  }
  if (options_.observer != nullptr)
    options_.observer->watch_mesh({.flits = [this] { return around_.network.flits(); },
                                   .stalled_ports = [this] { return around_.network.stalled_ports(); }});
  // An observer is told of pixels, and must be told in order with the rest.
  if (with_values && options_.observer == nullptr && may_use_second_core())
    parts_.messages.work().use_thread();
  around.host_alarm.part = this;
  for (const Attachment at : program.host_ports)
    parts_.edge.ports[at] = std::make_unique<HostPort>(MeshPort{at, around.network, around.host_alarm},
                                                       parts_.messages, program.arch);
  for (const auto& [at, memory] : schedule.floor.memory_ports)
    parts_.edge.ports[at] = std::make_unique<Endpoint>(
        MeshPort{at, around.network, *around.memory_alarms[memory]}, parts_.messages);
  for (size_t number = 0; number < schedule.map.memories.size(); ++number) {
    MemoryModel* model = around.memory_models.contains(number) ? around.memory_models.at(number) : nullptr;
    parts_.edge.memories.emplace_back(
        SharedMemory::Setup{.memory = schedule.map.memories[number],
                            .number = number,
                            .alarm = *around.memory_alarms[number],
                            .with_values = with_values,
                            .model = model,
                            .cells = with_values && model == nullptr ? memory_image(program, schedule, number)
                                                                     : std::vector<std::byte>(),
                            .observer = options_.observer});
  }
  for (const auto& [at, alarm] : around.tile_alarms)
    parts_.tiles.try_emplace(
        at, Tile::Setup{.program = program,
                        .at = at,
                        .mesh = around.network,
                        .messages = parts_.messages,
                        .alarm = *alarm,
                        .host_alarm = around.host_alarm,
                        .stand_in = around.stand_ins.contains(at) ? around.stand_ins.at(at) : nullptr});
}

void RunningChip::advance(Cycle now) {
  if (has_ended_) return;
  if (options_.later_frames_in_flight && !runs_.empty()) {
    // Nothing has run dry or ended yet, so the chip cannot tell that these frames did not start in cycle 0.
    raise_frames_in_flight();
    start_frames(0);
  }
  for (StageRun& run : runs_) {
    if (!run.is_open()) break;
    host_.collect(run.stage(), run.edge(), run.frames().begin, now);
    run.note_frames(now);
  }
  const bool goes_on = end_frames(now) && retire_runs();
  if (goes_on) add_runs(now);
  has_ended_ =
      !goes_on || (counters_.frames >= options_.frames && std::ranges::all_of(runs_, &StageRun::is_over));
  if (has_ended_) {
    parts_.messages.work().finish();
    return around_.end();
  }
  open_runs(now);
  if (options_.later_frames_in_flight &&
      (host_.works_before_sending() || !runs_.front().edge().ring_before_dry(options_.frames_in_flight)))
    raise_frames_in_flight();
  start_frames(now);
}

void RunningChip::raise_frames_in_flight() {
  options_.frames_in_flight = std::exchange(options_.later_frames_in_flight, nullptr)();
}

void RunningChip::start_frames(Cycle now) {
  host_.work(now);
  for (StageRun& run : runs_) {
    if (run.is_open()) host_.offer(run.stage(), run.edge(), run.frames().begin, now);
  }
}

bool RunningChip::end_frames(Cycle now) {
  while (host_.end_frame(now)) {
    ++counters_.frames;
    counters_.cycles = now;
    if (options_.observer != nullptr && tells_observer_) options_.observer->end_frame(now);
    if (options_.after_frame && !options_.after_frame(counters())) return false;
  }
  return true;
}

bool RunningChip::retire_runs() {
  while (parts_.is_staged && !runs_.empty() && runs_.front().is_over()) {
    parts_.messages.work().finish();
    const StageResult result = runs_.front().finish();
    add_result(result);
    report_progress(runs_.front(), static_cast<double>(result.counters.frames));
    runs_.pop_front();
    if (options_.after_stage && !options_.after_stage(result)) return false;
  }
  return true;
}

void RunningChip::add_runs(Cycle now) {
  const int64_t stages = parts_.is_staged ? std::ssize(parts_.program.stages) : 1;
  const int64_t size = parts_.is_staged ? batch_ : options_.frames;
  for (; runs_.size() < kRunsInHand && (parts_.is_staged || runs_made_ == 0); ++runs_made_) {
    if (runs_made_ % stages == 0) {
      const int64_t first = batch_frames_.end;
      if (parts_.is_staged && first >= options_.frames) return;
      // After a prompt, each token is a batch.
      const int64_t end = parts_.is_staged && options_.prompt_frames > 0
                              ? std::max(options_.prompt_frames, first + 1)
                              : options_.frames;
      batch_frames_ = {first, std::min({options_.frames, end, first + size})};
    }
    StageRun& run = runs_.emplace_back(parts_, options_.all_stages ? runs_made_ % stages : options_.stage,
                                       batch_frames_, runs_made_, now);
    tells_observer_ = !parts_.is_staged || run.is_followed();
    run.edge().while_sending = [this, own = &run](double frames) { report_progress(*own, frames); };
  }
}

void RunningChip::open_runs(Cycle now) {
  for (size_t index = 0; index < std::min(most_open_, runs_.size()); ++index) {
    // A batch's spills take the places of the last one's.
    if (index > 0 && runs_[index].stage() == 0) return;
    if (!runs_[index].is_open()) runs_[index].open(now);
  }
}

void RunningChip::report_progress(const StageRun& run, double frames) const {
  if (!options_.while_sending || &run != &runs_.front()) return;
  if (!parts_.is_staged) return options_.while_sending(frames);
  options_.while_sending(static_cast<double>(run.frames().begin) +
                         (static_cast<double>(run.stage() * run.frames().size()) + frames) /
                             static_cast<double>(parts_.program.stages.size()));
}

void RunningChip::add_result(const StageResult& result) {
  if (result.first_frame == 0) return append_stage(counters_, result.counters);
  StageOffsets offsets;
  for (size_t stage = 0; stage < result.stage; ++stage) {
    offsets.units += parts_.program.stages[stage].units.size();
    offsets.flows += parts_.program.stages[stage].flows.size();
    offsets.loads += parts_.schedule.loadings[stage].stage.flows.size();
  }
  add_stage(counters_, result.counters, offsets);
}

const Counters& RunningChip::counters() {
  counters_.flits = around_.network.flits();
  if (!parts_.is_staged && !runs_.empty()) runs_.front().add_counters(counters_);
  return counters_;
}

void RunningChip::report_stall() const {
  std::vector<std::string> waits = around_.network.waits();
  if (waits.empty() && !runs_.empty()) {
    // With the mesh empty, only the firing rule can be stuck, and it gets stuck in the same place without
    // time.
    const Stage& stage = parts_.program.stages[runs_.front().stage()];
    const Dataflow dataflow(stage);
    UntimedRun untimed(stage, dataflow);
    if (!untimed.run()) waits = untimed.waits();
  }
  if (waits.empty()) waits = {"a stage waits for an input that only it or a later one makes"};
  throw CheckError(fmt::format("the simulation stalled in frame {}, on a cycle of waits:\n  {}",
                               counters_.frames, join(waits, "\n  ")));
}

}  // namespace tilecast
