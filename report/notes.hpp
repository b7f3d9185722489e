// What a reader must know before trusting the figures.
#pragma once

#include <string>
#include <vector>

#include "program/counters.hpp"

namespace tilecast {

std::vector<std::string> program_notes(const Program& program);
std::vector<std::string> run_notes(const Program& program, const Measurements& measured, bool timing_only);

}  // namespace tilecast
