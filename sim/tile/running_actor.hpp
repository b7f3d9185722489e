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

  int64_t slots() const { return std::ssize(slots_); }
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

/// An actor's state, which is also its gate for the firing rule. It has its own copies of the rule's tables,
/// since a walk through the stage's lists would miss the cache at each step.
struct alignas(64) RunningActor {
  struct Inlet {
    Inflow* inflow = nullptr;
    /// Counts of pixels that are known to have arrived, and that have been freed.
    int64_t arrived_pixels = 0;
    int64_t freed_pixels = 0;
    Staircase needed;
    Staircase freed;
  };
  struct Outlet {
    Outflow* outflow = nullptr;
    int64_t produced = 0;
    /// That many are known to have left the queue.
    int64_t sent_pixels = 0;
    int64_t queue_pixels = 0;
    Staircase emitted;
  };

  /// The count at which the rule last stopped, and what it must reach. Until then it need not be asked again.
  static constexpr int64_t kNothing = 0;
  const int64_t* awaited = &kNothing;
  int64_t least_awaited = 0;
  Firing next;
  Handover* from = nullptr;
  Handover* to = nullptr;
  Engine engine = Engine::kVector;
  /// The rule has said yes to the next firing's inputs, and counts never fall.
  bool has_inputs = false;
  std::vector<Inlet> inlets;
  std::vector<Outlet> outlets;

  bool has_previous() const { return from != nullptr; }
  int64_t slots() const { return to != nullptr ? to->slots() : 0; }
  size_t inlet_count() const { return inlets.size(); }
  size_t outlet_count() const { return outlets.size(); }
  const Staircase& needed(size_t inlet) const { return inlets[inlet].needed; }
  const Staircase& emitted(size_t outlet) const { return outlets[outlet].emitted; }
  int64_t queue_pixels(size_t outlet) const { return outlets[outlet].queue_pixels; }

  bool is_waiting() const { return *awaited < least_awaited; }
  bool await(const int64_t& count, int64_t least) {
    awaited = &count;
    least_awaited = least;
    return false;
  }
  bool has_made(int64_t count) { return from->made() >= count || await(from->made(), count); }
  bool has_taken(int64_t count) { return to->taken() >= count || await(to->taken(), count); }
  bool has_arrived(size_t index, int64_t pixels) {
    Inlet& inlet = inlets[index];
    if (pixels <= inlet.arrived_pixels) return true;
    Inflow& inflow = *inlet.inflow;
    if (!inflow.has(pixels)) return await(inflow.received_bytes(), pixels * inflow.pixel_bytes());
    inlet.arrived_pixels = pixels;
    return true;
  }
  bool has_sent(size_t index, int64_t pixels) {
    Outlet& outlet = outlets[index];
    if (pixels <= outlet.sent_pixels) return true;
    outlet.sent_pixels = outlet.outflow->sent_pixels();
    return outlet.outflow->has_sent(pixels) || await(outlet.outflow->sent_pixels(), pixels);
  }

  /// The unit's other actors book ahead, so what they have said yes to may be true only later.
  Cycle earliest(Cycle now) const {
    return std::max({now, from != nullptr ? from->ready_at() : 0, to != nullptr ? to->free_at() : 0});
  }

  /// Passes on the results of a firing that takes these cycles, and frees what it has finished with.
  void fire(Range cycles, int64_t firings_per_frame) {
    if (from != nullptr) from->take(cycles.begin);
    if (to != nullptr) to->put(cycles.end);
    for (Outlet& outlet : outlets) {
      const int64_t pixels = outlet.emitted.at(next.frame, next.index);
      if (pixels > outlet.produced)
        outlet.outflow->produce(pixels - std::exchange(outlet.produced, pixels), cycles.end);
    }
    for (Inlet& inlet : inlets) {
      const int64_t pixels = inlet.freed.at(next.frame, next.index);
      if (pixels > std::exchange(inlet.freed_pixels, pixels))
        inlet.inflow->free(pixels, frees_at_start(engine) ? cycles.begin : cycles.end);
    }
    next.advance(firings_per_frame);
    has_inputs = false;
  }
};

}  // namespace tilecast
