// Flits and credits that are on their way, as lists of the channels for which they are bound.
#pragma once

#include <cstdint>

#include "sim/network/worklist.hpp"

namespace tilecast::mesh {

struct Channel;

/// A packet whose tail leaves the mesh at that terminal.
struct Delivery {
  uint32_t terminal;
  int64_t tag;
};

/// The lists of later cycles, in which what is sent in one will be. A flit that leaves the mesh is only a
/// credit that comes back.
struct CycleSlots {
  Worklist<Channel*>* injections = nullptr;
  Worklist<Channel*>* arrivals = nullptr;
  Worklist<Channel*>* ejections = nullptr;
  Worklist<Channel*>* credits = nullptr;
  Worklist<Channel*>* source_credits = nullptr;
  Worklist<Delivery>* deliveries = nullptr;
};

/// What falls due in one cycle.
struct alignas(64) Slot {
  Worklist<Channel*> arrivals;
  Worklist<Channel*> credits;
  Worklist<Channel*> source_credits;
  Worklist<Delivery> deliveries;
  CycleSlots sent;

  bool empty() const {
    return arrivals.empty() && credits.empty() && source_credits.empty() && deliveries.empty();
  }
};

}  // namespace tilecast::mesh
