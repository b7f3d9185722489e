#pragma once

#include "ir/graph.hpp"

namespace tilecast {

/// Makes a model one that can hold scales by channel: of opset 13 or later, and float32 inside. Its inputs
/// and outputs keep their types. `origin` is the parsed graph, which knows every value's type.
void upgrade(Graph& written, const Graph& origin);

}  // namespace tilecast
