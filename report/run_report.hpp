#pragma once

#include "report/analysis.hpp"
#include "report/figures.hpp"
#include "report/file_sink.hpp"

namespace tilecast {

/// report.html, floor.svg and tables/*.csv; result.json if something was simulated; and mapping.json if it is
/// asked for.
void write_report(const Analysis& analysis, const RunFacts& facts, bool with_mapping, const FileSink& sink);

}  // namespace tilecast
