#pragma once

#include "ops/node_view.hpp"

namespace tilecast {

/// The quantization that a QuantizeLinear or a DequantizeLinear node names. Absent if its scale or its zero
/// point is not constant, or changes by block.
std::optional<Quantization> fixed_quantization(const NodeView& node, DType storage);

}  // namespace tilecast
