// What the terminal shows when a command is done.
#pragma once

#include "report/figures.hpp"

namespace tilecast {

std::string mapping_summary(const Program& program, const RunFacts& facts);
std::string run_summary(const Program& program, const Measurements& measured, const RunFacts& facts);
std::string inference_summary(const RunFacts& facts);

}  // namespace tilecast
