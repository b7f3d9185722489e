// mapping.json and result.json before they become text, for the reports that are built from them.
#pragma once

#include "report/figures.hpp"
#include "report/json/json.hpp"

namespace tilecast {

Json mapping_document(const Program& program);
/// Without `runtime`.
Json result_document(const Program& program, const Measurements& measured, const RunFacts& facts);

}  // namespace tilecast
