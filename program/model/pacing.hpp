// How the host spaces frames, for mapping.frames_per_second and mapping.power_w.
#pragma once

#include "program/model/costs.hpp"
#include "support/problem.hpp"

namespace tilecast {

/// The least gap between the starts of frames; zero if nothing asks for one. A cap that the chip breaks while
/// it does nothing asks for none.
Cycle paced_cycles(const Arch& arch, const PowerLaw& law);
/// The same, for a program whose events are those of `sample`.
Cycle paced_cycles(const Program& program, const Counters& sample);
/// Makes the pace the bottleneck, if the chip keeps up with it.
void hold_to_pace(SteadyState& steady, const Arch& arch, Cycle paced);
/// A `contradiction` for each of the two keys that does not hold.
std::vector<Problem> target_problems(const Program& program, const Measurements& measured);

}  // namespace tilecast
