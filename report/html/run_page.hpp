#pragma once

#include "report/figures.hpp"
#include "report/html/data_tables.hpp"

namespace tilecast {

/// What the page shares with the files beside it.
struct PageParts {
  Json mapping;
  /// Null if nothing was simulated.
  Json result;
  /// An SVG for each stage.
  std::vector<std::string> plans;
  std::vector<DataTable> tables;
};

std::string run_page(const Analysis& analysis, const RunFacts& facts, PageParts&& parts);

}  // namespace tilecast
