// A program that has a prompt: the prompt's tokens back to back, and then each new one when it is known.
#pragma once

#include "sim/measure.hpp"

namespace tilecast {

/// `stops` is asked after each frame from the prompt's last on, and ends the text if it says so. Null
/// `values` drops them.
Measurements measure_generation(const Program& program, HostValues* values,
                                const std::function<bool()>& stops, const Progress& progress = {},
                                Observer* observer = nullptr);

}  // namespace tilecast
