#include "program/model/untimed.hpp"

#include <algorithm>
#include <set>

#include "program/model/firing.hpp"
#include "support/error.hpp"

namespace tilecast {

/// Where it says no, it notes whom the actor waits for.
struct UntimedRun::Gate {
  UntimedRun& run;
  ProcessId self;
  const Actor& actor;
  const std::vector<ProcessId>& siblings;
  size_t place;

  bool has_done(ProcessId other, int64_t count, std::optional<ReceiverId> inlet = std::nullopt) {
    return run.processes_[other].done >= count || run.wait(self, other, inlet);
  }
  bool has_made(int64_t count) { return has_done(siblings[place - 1], count); }
  bool has_taken(int64_t count) { return has_done(siblings[place + 1], count); }
  bool has_arrived(size_t inlet, int64_t pixels) {
    const ReceiverId id = actor.inlets[inlet];
    return has_done(run.process_of(run.dataflow_.receivers[id].flow), pixels, id);
  }
  bool has_sent(size_t outlet, int64_t pixels) {
    return has_done(run.process_of(actor.outlets[outlet]), pixels);
  }
};

UntimedRun::UntimedRun(const Stage& stage, const Dataflow& dataflow)
    : stage_(stage), dataflow_(dataflow), actors_(stage.units.size()) {
  for (const UnitId unit : stage.units.ids()) {
    const UnitPlan& plan = dataflow.units[unit];
    actors_[unit].resize(plan.actors.size());
    for (size_t actor = 0; actor < plan.actors.size(); ++actor)
      processes_.push_back({.unit = unit, .actor = actor, .total = plan.firings});
  }
  // The order decides which cycle of waits is found first, and so which buffer grows.
  std::ranges::stable_sort(processes_, {}, [&](const Process& process) {
    return dataflow.units[process.unit.value_or(UnitId())].actors[process.actor].engine;
  });
  first_flow_ = std::ssize(processes_);
  for (const FlowId flow : stage.flows.ids())
    processes_.push_back({.flow = flow, .total = stage.flows[flow].pixels_per_frame()});
  for (const ProcessId id : processes_.ids()) {
    if (const auto unit = processes_[id].unit) actors_[*unit][processes_[id].actor] = id;
    runnable_.push_back(id);
  }
}

bool UntimedRun::run() {
  for (; !runnable_.empty(); runnable_.pop_front()) {
    const ProcessId id = runnable_.front();
    Process& process = processes_[id];
    const int64_t before = process.done;
    while (process.done < process.total && can_step(id)) ++process.done;
    if (process.done == before) continue;
    runnable_.insert(runnable_.end(), process.waiters.begin(), process.waiters.end());
    process.waiters.clear();
  }
  while (processes_.has(first_unfinished_) &&
         processes_[first_unfinished_].done == processes_[first_unfinished_].total) {
    ++first_unfinished_.value;
  }
  return !processes_.has(first_unfinished_);
}

void UntimedRun::retry(ReceiverId grown) {
  const ProcessId sender = process_of(dataflow_.receivers[grown].flow);
  if (const auto other = processes_[sender].waits_for) std::erase(processes_[*other].waiters, sender);
  runnable_.push_back(sender);
}

bool UntimedRun::wait(ProcessId process, ProcessId other, std::optional<ReceiverId> inlet) {
  processes_[process].waits_for = other;
  processes_[process].inlet = inlet;
  processes_[other].waiters.push_back(process);
  return false;
}

bool UntimedRun::can_step(ProcessId id) {
  const Process& process = processes_[id];
  if (!process.unit) return can_send(process.flow);
  const Actor& actor = dataflow_.units[*process.unit].actors[process.actor];
  Gate gate{
      .run = *this, .self = id, .actor = actor, .siblings = actors_[*process.unit], .place = process.actor};
  return FiringRule{stage_, dataflow_}.may_fire(actor, {.count = process.done, .index = process.done}, gate);
}

bool UntimedRun::can_send(FlowId id) {
  const Flow& flow = stage_.flows[id];
  const ProcessId self = process_of(id);
  const int64_t sent = processes_[self].done;
  if (flow.source) {
    const ProcessId maker = actors_[*flow.source].back();
    if (dataflow_.flows[id].emitted.after(processes_[maker].done) <= sent) return wait(self, maker);
  } else if (sent == 0) {
    for (const int64_t output : stage_.inputs[flow.host_input].after) {
      for (const Inlet& inlet : stage_.outputs[output].port.inlets) {
        const ProcessId earlier = process_of(inlet.flow);
        if (processes_[earlier].done < processes_[earlier].total) return wait(self, earlier);
      }
    }
  }
  return std::ranges::all_of(dataflow_.flows[id].receivers, [&](ReceiverId to) {
    const Receiver& receiver = dataflow_.receivers[to];
    if (!receiver.unit) return true;
    const ProcessId reader = actors_[*receiver.unit][receiver.actor];
    const int64_t released = receiver.demand.released(processes_[reader].done, sent);
    return sent < inlet_of(stage_, receiver).capacity_pixels + released || wait(self, reader, to);
  });
}

std::vector<UntimedRun::ProcessId> UntimedRun::cycle() const {
  std::vector<ProcessId> path;
  std::set<ProcessId> seen;
  ProcessId at = first_unfinished_;
  for (; seen.insert(at).second; at = processes_[at].waits_for.value_or(at)) path.push_back(at);
  path.erase(path.begin(), std::ranges::find(path, at));
  return path;
}

std::vector<ReceiverId> UntimedRun::full_inlets() const {
  std::vector<ReceiverId> full;
  for (const ProcessId id : cycle()) {
    const Process& process = processes_[id];
    if (process.inlet && !process.unit) full.push_back(*process.inlet);
  }
  return full;
}

bool UntimedRun::is_join(ReceiverId full) const {
  const Receiver& receiver = dataflow_.receivers[full];
  if (!receiver.unit) return false;
  const Process& reader = processes_[actors_[*receiver.unit][receiver.actor]];
  if (reader.inlet || !reader.waits_for) return reader.inlet.has_value();
  // An actor may wait for another of its unit.
  const Process& other = processes_[*reader.waits_for];
  return other.unit && other.inlet;
}

std::string UntimedRun::name_of(ProcessId id) const {
  const Process& process = processes_[id];
  if (process.unit) {
    return fmt::format("the {} of {}",
                       engine_name(dataflow_.units[*process.unit].actors[process.actor].engine),
                       unit_text(stage_.units[*process.unit]));
  }
  const Flow& flow = stage_.flows[process.flow];
  return fmt::format("the {} flow of '{}' from {}", flow_kind_name(flow.kind), flow.tensor,
                     flow.source ? "tile " + stage_.units[*flow.source].key.text() : "the host");
}

std::vector<std::string> UntimedRun::waits() const {
  std::vector<std::string> lines;
  for (const ProcessId id : cycle()) {
    const Process& process = processes_[id];
    std::string line = fmt::format("{} waits for {}", name_of(id), name_of(process.waits_for.value_or(id)));
    if (process.inlet) {
      const Receiver& receiver = dataflow_.receivers[*process.inlet];
      line += process.unit ? fmt::format(" to bring pixel {}", receiver.demand.needed.at(0, process.done) - 1)
                           : fmt::format(" to free its buffer of {} pixels",
                                         inlet_of(stage_, receiver).capacity_pixels);
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace tilecast
