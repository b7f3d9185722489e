// The rule for when an actor may fire. The simulator, the untimed run and the buffer sizer all walk it, each
// with a gate that answers from its own state. A gate has these four calls, and the rule stops at the first
// no:
//
//   has_made(n)            the actor before this one has made n results
//   has_arrived(inlet, n)  n pixels have reached that inlet of the actor
//   has_taken(n)           the actor after this one has taken n results
//   has_sent(outlet, n)    n pixels have left that outlet's queue
//
// A flow sends a pixel when each of its receivers has room for it: see Demand::released.
#pragma once

#include "program/model/dataflow.hpp"

namespace tilecast {

/// An actor's next firing: how many came before it, its frame, and its place in that.
struct Firing {
  int64_t count = 0;
  int64_t frame = 0;
  int64_t index = 0;

  void advance(int64_t per_frame) {
    ++count;
    if (++index < per_frame) return;
    index = 0;
    ++frame;
  }
};

/// A crossbar latches its window as a read starts. The vector unit needs its pixels to the end of its passes.
inline bool frees_at_start(Engine engine) { return engine == Engine::kCrossbar; }

/// The rule itself. `ends` says what the actor's inlets and outlets ask of a firing, as FiringRule::Ends
/// does.
template <class Ends, class Gate>
bool has_inputs_for(const Ends& ends, const Firing& firing, Gate& gate) {
  if (ends.has_previous() && !gate.has_made(firing.count + 1)) return false;
  for (size_t inlet = 0; inlet < ends.inlet_count(); ++inlet) {
    if (!gate.has_arrived(inlet, ends.needed(inlet).at(firing.frame, firing.index))) return false;
  }
  return true;
}

template <class Ends, class Gate>
bool has_room_for(const Ends& ends, const Firing& firing, Gate& gate) {
  if (ends.slots() > 0 && !gate.has_taken(firing.count + 1 - ends.slots())) return false;
  for (size_t outlet = 0; outlet < ends.outlet_count(); ++outlet) {
    const int64_t emitted = ends.emitted(outlet).at(firing.frame, firing.index);
    if (!gate.has_sent(outlet, emitted - ends.queue_pixels(outlet))) return false;
  }
  return true;
}

/// The rule, with the tables of a stage as they are now.
struct FiringRule {
  struct Ends {
    const FiringRule& rule;
    const Actor& actor;

    bool has_previous() const { return actor.has_previous; }
    int64_t slots() const { return actor.slots; }
    size_t inlet_count() const { return actor.inlets.size(); }
    size_t outlet_count() const { return actor.outlets.size(); }
    const Staircase& needed(size_t inlet) const {
      return rule.dataflow.receivers[actor.inlets[inlet]].demand.needed;
    }
    const Staircase& emitted(size_t outlet) const {
      return rule.dataflow.flows[actor.outlets[outlet]].emitted;
    }
    int64_t queue_pixels(size_t outlet) const { return rule.stage.flows[actor.outlets[outlet]].queue_pixels; }
  };

  const Stage& stage;
  const Dataflow& dataflow;

  template <class Gate>
  bool has_inputs(const Actor& actor, const Firing& firing, Gate& gate) const {
    return has_inputs_for(Ends{*this, actor}, firing, gate);
  }

  template <class Gate>
  bool has_room(const Actor& actor, const Firing& firing, Gate& gate) const {
    return has_room_for(Ends{*this, actor}, firing, gate);
  }

  template <class Gate>
  bool may_fire(const Actor& actor, const Firing& firing, Gate& gate) const {
    return has_inputs(actor, firing, gate) && has_room(actor, firing, gate);
  }
};

}  // namespace tilecast
