// What a reader must know before trusting the figures.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "program/measurements.hpp"

namespace tilecast {

/// How the note starts by which a run without values says that sums might not fit.
inline constexpr std::string_view kMayOverflow = "sums may overflow";

std::vector<std::string> program_notes(const Program& program);
std::vector<std::string> run_notes(const Program& program, const Measurements& measured, bool timing_only);

}  // namespace tilecast
