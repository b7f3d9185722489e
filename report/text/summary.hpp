// What the terminal shows when a command is done.
#pragma once

#include "report/analysis.hpp"
#include "report/figures.hpp"

namespace tilecast {

std::string mapping_summary(const Analysis& analysis, const RunFacts& facts);
std::string run_summary(const Analysis& analysis, const RunFacts& facts);
std::string inference_summary(const RunFacts& facts);

}  // namespace tilecast
