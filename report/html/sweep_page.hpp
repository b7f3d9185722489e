#pragma once

#include "report/sweep_table.hpp"

namespace tilecast {

/// Of a sweep or a search.
std::string sweep_page(const SweepTable& table);

}  // namespace tilecast
