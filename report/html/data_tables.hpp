// The tables of the report. The page and the CSV files show the same cells.
#pragma once

#include "report/analysis.hpp"
#include "report/json/json.hpp"
#include "report/link_loads.hpp"

namespace tilecast {

struct DataTable {
  std::string name;
  std::vector<std::string> headings;
  /// Lists of text, numbers and nulls.
  std::vector<Json> rows;
};

/// `result` is null if nothing was simulated. `links` has an entry for each stage.
std::vector<DataTable> data_tables(const Analysis& analysis, const Json& result,
                                   const std::vector<StageLinks>& links);
std::string table_csv(const DataTable& table);

}  // namespace tilecast
