// What makes a run's outputs or figures unfit to use, though it ran.
#pragma once

#include <string>
#include <vector>

#include "program/measurements.hpp"
#include "report/figures.hpp"

namespace tilecast {

/// Copies the comparison with float, if there was one, and adds a problem for each output that is too far
/// off.
void add_fidelity(RunFacts& facts, const Graph& host, const std::optional<Fidelity>& fidelity);
/// Absent if the output is near enough to float.
std::optional<Problem> inaccuracy(const RunFacts::AgainstFloat& output);
/// Absent if no sum was saturated.
std::optional<Problem> overflow(const Program& program, const Counters& counters);

}  // namespace tilecast
