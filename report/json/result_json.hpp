#pragma once

#include "report/figures.hpp"

namespace tilecast {

/// result.json of a simulation.
std::string result_json(const Program& program, const Measurements& measured, const RunFacts& facts);
/// result.json of `infer`.
std::string result_json(const RunFacts& facts);

}  // namespace tilecast
