// What reports say of a run that has a prompt.
#pragma once

#include <string>

#include "report/analysis.hpp"
#include "report/json/json.hpp"

namespace tilecast {

/// Each is null or empty for any other run.
Json generation_json(const Analysis& analysis);
/// A token's time against its context.
std::string generation_svg(const Analysis& analysis);
double tokens_per_second(const Analysis& analysis);
/// "tiles", "host" or a memory's name.
std::string cache_place(const Analysis& analysis);

}  // namespace tilecast
