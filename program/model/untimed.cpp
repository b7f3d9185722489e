#include "program/model/untimed.hpp"

#include <algorithm>
#include <set>

#include "support/error.hpp"

namespace tilecast {

UntimedRun::UntimedRun(const Stage& stage, const Dataflow& dataflow)
    : stage_(stage), dataflow_(dataflow), actors_(2 * stage.units.size() + stage.flows.size()) {
  for (const UnitId unit : stage.units.ids()) {
    actors_[actor_of(unit, Engine::kCrossbar)].total =
        stage.units[unit].matrix ? dataflow.units[unit].firings : 0;
    actors_[actor_of(unit, Engine::kVector)].total = dataflow.units[unit].firings;
  }
  for (const FlowId flow : stage.flows.ids())
    actors_[actor_of(flow)].total = stage.flows[flow].pixels_per_frame();
  for (const ActorId actor : actors_.ids()) runnable_.push_back(actor);
}

UntimedRun::ActorId UntimedRun::actor_of(UnitId unit, Engine engine) const {
  return ActorId(unit.value + (engine == Engine::kVector ? std::ssize(stage_.units) : 0));
}

UntimedRun::ActorId UntimedRun::actor_of(FlowId flow) const {
  return ActorId(2 * std::ssize(stage_.units) + flow.value);
}

bool UntimedRun::run() {
  for (; !runnable_.empty(); runnable_.pop_front()) {
    const ActorId id = runnable_.front();
    Actor& actor = actors_[id];
    const int64_t before = actor.done;
    while (actor.done < actor.total && can_step(id)) ++actor.done;
    if (actor.done == before) continue;
    runnable_.insert(runnable_.end(), actor.waiters.begin(), actor.waiters.end());
    actor.waiters.clear();
  }
  while (actors_.has(first_unfinished_) &&
         actors_[first_unfinished_].done == actors_[first_unfinished_].total) {
    ++first_unfinished_.value;
  }
  return !actors_.has(first_unfinished_);
}

void UntimedRun::retry(ReceiverId grown) {
  const ActorId sender = actor_of(dataflow_.receivers[grown].flow);
  if (const auto other = actors_[sender].waits_for) std::erase(actors_[*other].waiters, sender);
  runnable_.push_back(sender);
}

bool UntimedRun::wait(ActorId actor, ActorId other, std::optional<ReceiverId> inlet) {
  actors_[actor].waits_for = other;
  actors_[actor].inlet = inlet;
  actors_[other].waiters.push_back(actor);
  return false;
}

bool UntimedRun::can_step(ActorId actor) {
  const int64_t units = std::ssize(stage_.units);
  if (actor.value >= 2 * units) return can_send(FlowId(actor.value - 2 * units));
  return actor.value < units ? can_fire(UnitId(actor.value), Engine::kCrossbar)
                             : can_fire(UnitId(actor.value - units), Engine::kVector);
}

bool UntimedRun::can_fire(UnitId unit, Engine engine) {
  const ActorId self = actor_of(unit, engine);
  const ActorId crossbar = actor_of(unit, Engine::kCrossbar);
  const ActorId vector = actor_of(unit, Engine::kVector);
  const int64_t firing = actors_[self].done;
  if (self == vector && stage_.units[unit].matrix && actors_[crossbar].done <= firing)
    return wait(self, crossbar);
  for (const ReceiverId id : dataflow_.units[unit].inlets(engine)) {
    const Receiver& receiver = dataflow_.receivers[id];
    const ActorId sender = actor_of(receiver.flow);
    if (actors_[sender].done < receiver.demand.needed.at(0, firing)) return wait(self, sender, id);
  }
  if (self == crossbar)
    return firing < actors_[vector].done + stage_.units[unit].sums_slots() || wait(self, vector);
  return std::ranges::all_of(dataflow_.units[unit].outlets, [&](FlowId flow) {
    const int64_t room = actors_[actor_of(flow)].done + stage_.flows[flow].queue_pixels;
    return dataflow_.flows[flow].emitted.at(0, firing) <= room || wait(self, actor_of(flow));
  });
}

bool UntimedRun::can_send(FlowId id) {
  const Flow& flow = stage_.flows[id];
  const ActorId self = actor_of(id);
  const int64_t sent = actors_[self].done;
  if (flow.source) {
    const ActorId maker = actor_of(*flow.source, Engine::kVector);
    if (dataflow_.flows[id].emitted.after(actors_[maker].done) <= sent) return wait(self, maker);
  } else if (sent == 0) {
    for (const int64_t output : stage_.inputs[flow.host_input].after) {
      for (const Inlet& inlet : stage_.outputs[output].port.inlets) {
        const ActorId earlier = actor_of(inlet.flow);
        if (actors_[earlier].done < actors_[earlier].total) return wait(self, earlier);
      }
    }
  }
  return std::ranges::all_of(dataflow_.flows[id].receivers, [&](ReceiverId to) {
    const Receiver& receiver = dataflow_.receivers[to];
    if (!receiver.unit) return true;
    const ActorId reader = actor_of(*receiver.unit, receiver.engine);
    const int64_t freed =
        receiver.demand.freed.after(actors_[reader].done) + receiver.demand.unread.after(sent);
    return sent < inlet_of(stage_, receiver).capacity_pixels + freed || wait(self, reader, to);
  });
}

std::vector<UntimedRun::ActorId> UntimedRun::cycle() const {
  std::vector<ActorId> path;
  std::set<ActorId> seen;
  ActorId at = first_unfinished_;
  for (; seen.insert(at).second; at = actors_[at].waits_for.value_or(at)) path.push_back(at);
  path.erase(path.begin(), std::ranges::find(path, at));
  return path;
}

std::vector<ReceiverId> UntimedRun::full_inlets() const {
  std::vector<ReceiverId> full;
  for (const ActorId id : cycle()) {
    const auto inlet = actors_[id].inlet;
    if (inlet && id == actor_of(dataflow_.receivers[*inlet].flow)) full.push_back(*inlet);
  }
  return full;
}

bool UntimedRun::is_join(ReceiverId full) const {
  const Receiver& receiver = dataflow_.receivers[full];
  if (!receiver.unit) return false;
  const Actor* reader = &actors_[actor_of(*receiver.unit, receiver.engine)];
  // An engine may wait for the unit's other engine.
  if (!reader->inlet && reader->waits_for && reader->waits_for->value < 2 * std::ssize(stage_.units))
    reader = &actors_[*reader->waits_for];
  return reader->inlet.has_value();
}

std::string UntimedRun::name_of(ActorId actor) const {
  const int64_t units = std::ssize(stage_.units);
  if (actor.value < 2 * units) {
    return fmt::format("the {} of {}", actor.value < units ? "crossbar" : "vector unit",
                       unit_text(stage_.units[UnitId(actor.value % units)]));
  }
  const Flow& flow = stage_.flows[FlowId(actor.value - 2 * units)];
  return fmt::format("the {} flow of '{}' from {}", flow_kind_name(flow.kind), flow.tensor,
                     flow.source ? "tile " + stage_.units[*flow.source].key.text() : "the host");
}

std::vector<std::string> UntimedRun::waits() const {
  std::vector<std::string> lines;
  for (const ActorId id : cycle()) {
    const Actor& actor = actors_[id];
    std::string line = fmt::format("{} waits for {}", name_of(id), name_of(actor.waits_for.value_or(id)));
    if (actor.inlet) {
      const Receiver& receiver = dataflow_.receivers[*actor.inlet];
      line +=
          id == actor_of(receiver.flow)
              ? fmt::format(" to free its buffer of {} pixels", inlet_of(stage_, receiver).capacity_pixels)
              : fmt::format(" to bring pixel {}", receiver.demand.needed.at(0, actor.done) - 1);
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace tilecast
