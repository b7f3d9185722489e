// The node types of our own into which a sequence model is turned. ir/graph.hpp lists them.
#pragma once

#include "ir/attention.hpp"
#include "ir/graph.hpp"
#include "ir/real_step.hpp"

namespace tilecast {

Attributes attention_attributes(const Attention& attention);
Attributes row_step_attributes(RealKind kind, int64_t width, double epsilon = 0);

/// What a builtin::kRoundTokens of that many bits gives.
Tensor rounded_tokens(const Tensor& reals, int64_t bits);

}  // namespace tilecast
