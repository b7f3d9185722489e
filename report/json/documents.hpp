// mapping.json and result.json before they become text, for the reports that are built from them.
#pragma once

#include "report/analysis.hpp"
#include "report/figures.hpp"
#include "report/json/json.hpp"

namespace tilecast {

Json mapping_document(const Analysis& analysis);
Json unit_costs_json(const Analysis& analysis);
Json memories_json(const Analysis& analysis);
/// Of a simulation, without `runtime`.
Json result_document(const Analysis& analysis, const RunFacts& facts);
/// With `runtime`, as the file has it.
std::string result_text(Json result, const RunFacts& facts);

}  // namespace tilecast
