#include "sim/tile/running_unit.hpp"

#include <algorithm>

namespace tilecast {
namespace {

/// Firings whose arithmetic is done together, unless a receiver needs their bytes sooner.
constexpr int64_t kBatch = 32;
/// A unit that catches up has its senders do so first, and a longer chain of those could overflow the stack.
constexpr int64_t kMostUnitsToBatch = 8192;

}  // namespace

RunningUnit::RunningUnit(UnitId id, const SimulatedStage& simulated, const std::vector<FlowEnds*>& ends,
                         Engines& engines, Alarm* alarm)
    : engines_(engines),
      observer_(simulated.observer),
      frame_firings_(simulated.dataflow.units[id].firings),
      mvm_cycles_(read_cycles(simulated.stage.units[id], simulated.program.arch)),
      pass_cycles_(pass_cycles(simulated.stage.units[id], simulated.program.arch)),
      copies_(simulated.stage.units[id].copies),
      passes_by_firing_(simulated.dataflow.units[id].passes),
      batch_(std::ssize(simulated.stage.units) <= kMostUnitsToBatch ? kBatch : 1),
      id_(id),
      simulated_(simulated),
      unit_(simulated.stage.units[id]),
      plan_(simulated.dataflow.units[id]) {
  const auto ends_of = [&](FlowId flow) -> FlowEnds& {
    return *ends[simulated.stage.flows[flow].mesh_number(simulated.program.arch.noc)];
  };
  for (const Port& port : unit_.ports) ports_.emplace_back(port.channels, port.element);
  if (unit_.attention)
    attention_ = std::make_unique<AttentionWork>(
        *unit_.attention, TileView(simulated.program.arch, unit_.runs_on.type), unit_.runs_on.is_engine);
  // Were all units of a loop to put their arithmetic off, each would wait for the one before it.
  if (goes_back(simulated.stage.flows[unit_.ports[0].inlets[0].flow], id)) batch_ = 1;
  // Actors point into it.
  handovers_.reserve(plan_.actors.size());
  for (const Actor& actor : plan_.actors) {
    RunningActor& running = actors_.emplace_back(RunningActor{.engine = actor.engine});
    if (actor.has_previous) running.from = &handovers_.back();
    if (actor.slots > 0) running.to = &handovers_.emplace_back(actor.slots);
    for (const ReceiverId inlet : actor.inlets) {
      const Receiver& receiver = simulated.dataflow.receivers[inlet];
      running.inlets.push_back(
          {.inflow = &ends_of(receiver.flow).add_inflow(inlet, ports_[receiver.port], alarm),
           .needed = receiver.demand.needed,
           .freed = receiver.demand.freed});
    }
    for (const FlowId flow : actor.outlets) {
      running.outlets.push_back({.outflow = &ends_of(flow).add_outflow(flow, alarm),
                                 .queue_pixels = simulated.stage.flows[flow].queue_pixels,
                                 .emitted = simulated.dataflow.flows[flow].emitted});
      running.outlets.back().outflow->set_maker(*this);
    }
  }
}

void RunningUnit::start(Cycle cycle, const Tensor* weights) {
  std::vector<Outflow*> outflows;
  for (const RunningActor& running : actors_) {
    for (const RunningActor::Inlet& inlet : running.inlets) inlet.inflow->open(cycle);
    for (const RunningActor::Outlet& outlet : running.outlets) outflows.push_back(outlet.outflow);
  }
  if (!simulated_.with_values) return;
  catch_up_at_ = batch_;
  datapath_.emplace(id_, simulated_, ports_, std::move(outflows), weights);
}

bool RunningUnit::is_over() const {
  return finished().frame >= simulated_.frames &&
         std::ranges::all_of(actors_, [](const RunningActor& running) {
           return std::ranges::all_of(running.inlets, &Inflow::has_all, &RunningActor::Inlet::inflow) &&
                  std::ranges::all_of(running.outlets, [](const RunningActor::Outlet& outlet) {
                    return outlet.outflow->has_sent(outlet.produced);
                  });
         });
}

void RunningUnit::advance(Cycle now) {
  for (bool has_fired = true; has_fired;) {
    has_fired = false;
    for (RunningActor& running : actors_) has_fired |= !running.is_waiting() && fire(running, now);
    if (finished().count >= catch_up_at_) catch_up();
  }
}

bool RunningUnit::fire(RunningActor& running, Cycle now) {
  const std::optional<Range> cycles =
      running.engine == Engine::kCrossbar ? book_read(running, now) : book_passes(running, now);
  if (!cycles) return false;
  extend_frame(running.next.frame, *cycles);
  running.fire(*cycles, frame_firings_);
  return true;
}

std::optional<Range> RunningUnit::book_read(RunningActor& running, Cycle now) {
  // Room comes first, so that no pixel wakes a tile that could do nothing with it.
  running.has_inputs = running.has_inputs || (has_room_for(running, running.next, running) &&
                                              has_inputs_for(running, running.next, running));
  if (!running.has_inputs) return std::nullopt;
  const Cycle earliest = running.earliest(now);
  // A window joins a read that has not yet started. No read waits for more windows.
  if (read_room_ == 0 || earliest > read_start_) {
    const Cycle start = std::max(earliest, engines_.crossbar_free);
    if (engines_.must_wait(start, now)) return std::nullopt;
    if (attention_ && unit_.attention)
      mvm_cycles_ = attention_->product_cycles(query_of(*unit_.attention, running.next));
    read_start_ = start;
    read_room_ = copies_;
    engines_.crossbar_free = read_start_ + mvm_cycles_;
    work_.crossbar_cycles += mvm_cycles_;
    if (observer_ != nullptr)
      observer_->work(id_, Engine::kCrossbar, {start, start + mvm_cycles_}, running.next.frame, now);
  }
  --read_room_;
  ++windows_;
  if (observer_ != nullptr) observer_->multiply(id_, {read_start_, read_start_ + mvm_cycles_}, now);
  return Range{read_start_, read_start_ + mvm_cycles_};
}

Query RunningUnit::query_of(const Attention& attention, const Firing& firing) const {
  if (attention.is_cached() && simulated_.caches != nullptr)
    return {.seen = simulated_.first_frame + firing.frame + 1, .fresh = 1};
  return Query::of(attention, firing.index);
}

void RunningUnit::extend_frame(int64_t frame, Range cycles) {
  if (frame >= kTimelineFrames) return;
  if (frame == std::ssize(frames_)) frames_.push_back(cycles);
  frames_[frame] = frames_[frame].hull(cycles);
}

std::optional<Range> RunningUnit::book_passes(RunningActor& running, Cycle now) {
  running.has_inputs = running.has_inputs || has_inputs_for(running, running.next, running);
  if (!running.has_inputs) return std::nullopt;
  const Cycle start = std::max(running.earliest(now), engines_.vector_free);
  if (engines_.must_wait(start, now)) return std::nullopt;
  if (!has_room_for(running, running.next, running)) {
    if (blocked_since_ != kNever) return std::nullopt;
    if (observer_ != nullptr) observer_->block(id_, start, now);
    blocked_since_ = start;
    return std::nullopt;
  }
  blocked_cycles_ += start - std::min(start, std::exchange(blocked_since_, kNever));

  const int64_t passes = passes_by_firing_.at(running.next.frame, running.next.index);
  Cycle cycles = (passes - std::exchange(passes_, passes)) * pass_cycles_;
  if (attention_ && unit_.attention)
    cycles += attention_->vector_cycles(query_of(*unit_.attention, running.next));
  engines_.vector_free = start + cycles;
  work_.vector_cycles += cycles;
  if (observer_ != nullptr)
    observer_->work(id_, Engine::kVector, {start, start + cycles}, running.next.frame, now);
  return Range{start, start + cycles};
}

void RunningUnit::catch_up() {
  if (catch_up_at_ == kNever) return;
  for (const RunningActor& running : actors_) {
    for (const RunningActor::Inlet& inlet : running.inlets) inlet.inflow->unload_in_tasks();
  }
  const auto run = [](const ByteWork::Task& task) {
    static_cast<RunningUnit*>(task.target)->compute_until(task.count);
  };
  catch_up_at_ = finished().count + batch_;
  simulated_.messages.work().add({.run = run, .target = this, .count = finished().count});
  for (const RunningActor::Outlet& outlet : actors_.back().outlets) outlet.outflow->set_made(outlet.produced);
}

void RunningUnit::compute_until(int64_t end) {
  while (datapath_ && computed_ < end) {
    const int64_t first = computed_ % plan_.firings;
    const int64_t count = std::min(end - computed_, plan_.firings - first);
    compute(*datapath_, computed_ / plan_.firings, {first, first + count});
    computed_ += count;
  }
}

void RunningUnit::compute(Datapath& datapath, int64_t frame, Range firings) {
  if (unit_.matrix) datapath.multiply(frame, firings);
  for (int64_t firing = firings.begin; firing < firings.end; ++firing) datapath.finish(frame, firing);
  for (const Actor& actor : plan_.actors) {
    for (const ReceiverId inlet : actor.inlets) {
      const Receiver& receiver = simulated_.dataflow.receivers[inlet];
      ports_[receiver.port].oldest = receiver.demand.oldest.at(frame, firings.end - 1);
    }
  }
}

UnitCounters RunningUnit::counters() const {
  simulated_.messages.work().finish();
  const Overflows overflows = datapath_ ? datapath_->overflows() : Overflows();
  return {.busy_cycles = work_.busy_cycles(),
          .blocked_cycles = blocked_cycles_,
          .windows = windows_,
          .passes = passes_,
          .overflows = overflows.count,
          .widest_sum_bits = overflows.widest_bits,
          .frames = {frames_.begin(), frames_.begin() + std::min(finished().frame, std::ssize(frames_))},
          .analog = datapath_ ? datapath_->analog_counts() : AnalogCounts()};
}

}  // namespace tilecast
