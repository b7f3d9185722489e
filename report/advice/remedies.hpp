// Which keys would make a simulated chip faster, or smaller at no loss. Both follow from its loads, and only
// --advise simulates them.
#pragma once

#include "report/advice/remedy.hpp"
#include "report/analysis.hpp"

namespace tilecast {

/// For the bottleneck, the likeliest first.
std::vector<Remedy> likely_remedies(const Analysis& analysis);
/// For parts that are far from busy or full. Of those with one `what`, the boldest comes first.
std::vector<Remedy> likely_savings(const Analysis& analysis);

/// Names the first few remedies: those that gained if there is `advice`, and otherwise the likely ones.
std::string advice_sentence(const Analysis& analysis, const std::optional<Advice>& advice);
/// "widen the links (noc.link_bits=32)".
std::string remedy_text(const Remedy& remedy);

}  // namespace tilecast
