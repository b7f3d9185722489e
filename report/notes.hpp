// What a reader must know before trusting the figures.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/analysis.hpp"

namespace tilecast {

/// How the note starts by which a run without values says that sums might not fit.
inline constexpr std::string_view kMayOverflow = "sums may overflow";

/// And the one that says that its analog error is not known.
inline constexpr std::string_view kErrorUnknown = "a run without values has no analog error";

/// And the one that says that programming for each batch ruins the cells.
inline constexpr std::string_view kWearsOut = "the cells' endurance is spent in";

/// And the one that says that a die cannot be printed.
inline constexpr std::string_view kOverReticle = "a die is larger than a reticle";

std::vector<std::string> program_notes(const Analysis& analysis);
std::vector<std::string> run_notes(const Analysis& analysis, bool timing_only);

}  // namespace tilecast
