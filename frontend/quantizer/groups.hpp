// Weights that have a scale for each group of input channels. A column of cells sums on one scale, so each
// group becomes a product of its own, and the results are added.
#pragma once

#include "frontend/quantizer/options.hpp"
#include "ir/graph.hpp"

namespace tilecast {

/// Splits each product of `origin` that sums over more than `options.weight_group` channels. Gives the
/// options with the names of the parts where they had that of the whole.
QuantizeOptions split_into_groups(Graph& written, const Graph& origin, QuantizeOptions options);

}  // namespace tilecast
