#pragma once

#include "sim/network/state.hpp"

namespace tilecast::mesh {

/// The slots of one cycle: what is due in it, and those in which what it sends will be.
struct CycleSlots {
  Slot& due;
  Slot& flits;
  Slot& credits;
  Slot& source_credits;
  Slot& ejected_credits;
};

/// Takes in the flits and credits that are due, and runs one cycle of the routers.
void step_routers(Routers& routers, const CycleSlots& slots);

}  // namespace tilecast::mesh
