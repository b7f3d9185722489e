#pragma once

#include "program/model/schedule.hpp"

namespace tilecast {

/// What a memory holds before a run, from address 0: its weights, and zeros where spills will go. All are
/// zeros if the program gives no values.
std::vector<std::byte> memory_image(const Program& program, const Schedule& schedule, size_t memory);

}  // namespace tilecast
