// The outcome of a regression suite, as a table and as JUnit XML.
#pragma once

#include "report/text/check.hpp"

namespace tilecast {

struct CaseReport {
  std::string name;
  double seconds = 0;
  Comparison comparison;
  /// Why it could not be run or compared.
  std::string error;
};

/// A row for each figure that changed, and for each case in which none did.
std::string suite_table(const std::vector<CaseReport>& cases);
std::string junit_xml(const std::string& suite, const std::vector<CaseReport>& cases);

}  // namespace tilecast
