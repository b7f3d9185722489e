#pragma once

#include <functional>

#include "report/figures.hpp"

namespace tilecast {

/// Adds bytes to the end of a file, which the first call begins.
using FileSink = std::function<void(const std::string& name, std::string_view bytes)>;

/// report.html, floor.svg and tables/*.csv. `measured` is null if nothing was simulated.
void write_report(const Program& program, const Measurements* measured, const RunFacts& facts,
                  const FileSink& sink);

}  // namespace tilecast
