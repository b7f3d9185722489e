#pragma once

#include <algorithm>
#include <vector>

#include "program/model/firing.hpp"
#include "sim/interface/inflow.hpp"
#include "sim/interface/outflow.hpp"

namespace tilecast {

/// The queue between two actors of a unit, such as that of a crossbar's sums.
class Handover {
 public:
  explicit Handover(int64_t slots) : slots_(slots) {}

  const int64_t& made() const { return made_; }
  const int64_t& taken() const { return taken_; }
  /// When the slot for the next result is free, and when the next result to take is ready.
  Cycle free_at() const { return slots_[tail_]; }
  Cycle ready_at() const { return slots_[head_]; }

  void put(Cycle ready) {
    ++made_;
    mark(tail_, ready);
  }
  void take(Cycle free) {
    ++taken_;
    mark(head_, free);
  }

 private:
  void mark(size_t& slot, Cycle cycle) {
    slots_[slot] = cycle;
    slot = slot + 1 == slots_.size() ? 0 : slot + 1;
  }

  /// For each slot, the cycle of its latest change.
  std::vector<Cycle> slots_;
  size_t head_ = 0;
  size_t tail_ = 0;
  int64_t made_ = 0;
  int64_t taken_ = 0;
};

/// An actor's state, which is also its gate for the firing rule.
struct RunningActor {
  struct Outlet {
    Outflow* outflow = nullptr;
    int64_t produced = 0;
  };

  const Actor& actor;
  Handover* from = nullptr;
  Handover* to = nullptr;
  std::vector<Inflow*> inflows;
  std::vector<Outlet> outlets;
  Firing next;

  /// The count at which the rule last stopped, and what it must reach. Until then it need not be asked again.
  static constexpr int64_t kNothing = 0;
  const int64_t* awaited = &kNothing;
  int64_t needed = 0;
  /// The rule has said yes to the next firing's inputs, and counts never fall.
  bool has_inputs = false;

  bool is_waiting() const { return *awaited < needed; }
  bool await(const int64_t& count, int64_t least) {
    awaited = &count;
    needed = least;
    return false;
  }
  bool has_made(int64_t count) { return from->made() >= count || await(from->made(), count); }
  bool has_taken(int64_t count) { return to->taken() >= count || await(to->taken(), count); }
  bool has_arrived(size_t inlet, int64_t pixels) {
    return inflows[inlet]->has(pixels) ||
           await(inflows[inlet]->received_bytes(), pixels * inflows[inlet]->pixel_bytes());
  }
  bool has_sent(size_t outlet, int64_t pixels) const { return outlets[outlet].outflow->has_sent(pixels); }

  /// The unit's other actors book ahead, so what they have said yes to may be true only later.
  Cycle earliest(Cycle now) const {
    return std::max({now, from != nullptr ? from->ready_at() : 0, to != nullptr ? to->free_at() : 0});
  }

  /// Passes on the results of a firing that takes these cycles, and frees what it has finished with.
  void fire(const FiringRule& rule, Range cycles, int64_t firings_per_frame) {
    if (from != nullptr) from->take(cycles.begin);
    if (to != nullptr) to->put(cycles.end);
    for (size_t index = 0; index < outlets.size(); ++index) {
      Outlet& outlet = outlets[index];
      const int64_t emitted = rule.emitted(actor.outlets[index], next);
      if (emitted > outlet.produced) outlet.outflow->produce(emitted - outlet.produced, cycles.end);
      outlet.produced = emitted;
    }
    for (size_t index = 0; index < inflows.size(); ++index)
      inflows[index]->free(rule.freed(actor.inlets[index], next),
                           frees_at_start(actor.engine) ? cycles.begin : cycles.end);
    next.advance(firings_per_frame);
    has_inputs = false;
  }
};

}  // namespace tilecast
