// Step 3b: the encodings become integers, and Quantize and Dequantize nodes.
#pragma once

#include "frontend/quantizer/annotate.hpp"

namespace tilecast {

/// Gives, for each site, the name of the value that its Quantize node reads.
std::map<ValueId, std::string> realize(Graph& written, const Graph& origin, const Annotation& annotation);

}  // namespace tilecast
