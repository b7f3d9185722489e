// Where a graph rounds. None of this changes a value.
#pragma once

#include "ops/operator.hpp"

namespace tilecast {

/// How many of the operator's first inputs it only chooses elements from, by place or by order, or pads with
/// zero. Such an operator keeps values on their grid, and rounding before it equals rounding after it.
size_t chosen_inputs(const Operator& op);

/// Makes each Round node the quantization of its producer's output where nothing else reads that, moves
/// roundings up past operators that only choose elements, and carries grids down through them.
void settle_rounding(Graph& graph);

}  // namespace tilecast
