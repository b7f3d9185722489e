#pragma once

#include "report/figures.hpp"

namespace tilecast {

/// result.json of `infer`.
std::string result_json(const RunFacts& facts);

}  // namespace tilecast
