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

struct FiringRule {
  const Stage& stage;
  const Dataflow& dataflow;

  template <class Gate>
  bool has_inputs(const Actor& actor, const Firing& firing, Gate& gate) const {
    if (actor.has_previous && !gate.has_made(firing.count + 1)) return false;
    for (size_t inlet = 0; inlet < actor.inlets.size(); ++inlet) {
      const Staircase& needed = dataflow.receivers[actor.inlets[inlet]].demand.needed;
      if (!gate.has_arrived(inlet, needed.at(firing.frame, firing.index))) return false;
    }
    return true;
  }

  template <class Gate>
  bool has_room(const Actor& actor, const Firing& firing, Gate& gate) const {
    if (actor.slots > 0 && !gate.has_taken(firing.count + 1 - actor.slots)) return false;
    for (size_t outlet = 0; outlet < actor.outlets.size(); ++outlet) {
      const FlowId flow = actor.outlets[outlet];
      if (!gate.has_sent(outlet, emitted(flow, firing) - stage.flows[flow].queue_pixels)) return false;
    }
    return true;
  }

  template <class Gate>
  bool may_fire(const Actor& actor, const Firing& firing, Gate& gate) const {
    return has_inputs(actor, firing, gate) && has_room(actor, firing, gate);
  }

  /// Once the firing is done: the pixels that have entered an outlet's queue, and those that an inlet has
  /// freed.
  int64_t emitted(FlowId outlet, const Firing& firing) const {
    return dataflow.flows[outlet].emitted.at(firing.frame, firing.index);
  }
  int64_t freed(ReceiverId inlet, const Firing& firing) const {
    return dataflow.receivers[inlet].demand.freed.at(firing.frame, firing.index);
  }
};

}  // namespace tilecast
