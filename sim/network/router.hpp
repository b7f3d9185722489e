#pragma once

#include "sim/network/state.hpp"

namespace tilecast::mesh {

/// Takes in the flits and credits that are due, and runs one cycle of the routers.
using StepRouters = void (*)(Routers& routers, Slot& due);
StepRouters step_for(uint32_t vc_bits);

}  // namespace tilecast::mesh
