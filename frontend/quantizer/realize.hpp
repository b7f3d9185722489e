// Step 3b: the encodings become integers, and Quantize and Dequantize nodes.
#pragma once

#include "frontend/quantizer/annotate.hpp"
#include "frontend/quantizer/editor.hpp"

namespace tilecast {

/// Gives, for each site, the name of the value that its Quantize node reads.
std::map<ValueId, std::string> realize(Graph& written, const Graph& origin, const Annotation& annotation);

/// Adds a constant of codes, and gives what they stand for.
ValueId write_codes(Editor& editor, const std::string& name, const Tensor& codes, const Quantization& grid);
void require_finite_weights(const Tensor& weights);

}  // namespace tilecast
