#pragma once

#include "ir/device_graph.hpp"

namespace tilecast {

/// A decoder that has a prompt, and whose frame is a whole text, as a model whose frame is one token. Its
/// attention gets a cache, and what varied by position is read from the host's tables. Refuses a model that
/// is no such decoder.
Model one_token_model(const Model& whole);

}  // namespace tilecast
