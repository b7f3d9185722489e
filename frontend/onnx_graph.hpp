#pragma once

#include "frontend/onnx_file.hpp"

namespace onnx {
class ModelProto;
}

namespace tilecast {

/// A model's graph as plain nodes, with its functions written out. It empties the weights of `proto` as it
/// goes.
OnnxModel read_graph(onnx::ModelProto& proto, const std::filesystem::path& folder);

}  // namespace tilecast
