#pragma once

#include "ops/probe.hpp"

namespace tilecast {

/// The knots of a RealStep that follows a region of elementwise nodes. Absent if the region is not the same
/// for all elements, or if no curve is near it everywhere.
std::optional<Tensor> curve_of(Graph& graph, const Region& region);

}  // namespace tilecast
