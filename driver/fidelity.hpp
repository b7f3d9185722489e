// Compares a model that tilecast quantized with the float model that it came from.
#pragma once

#include "driver/cache.hpp"
#include "frontend/feeds.hpp"
#include "ir/device_graph.hpp"

namespace tilecast {

/// Runs both on a few of `frames`, evenly spaced. `source` is as in "the input's frames". `float_graph` is
/// called only if the cache lacks the answer for `model_key` and those frames.
Fidelity measure_fidelity(const std::function<Graph()>& float_graph, const Model& model, const Feeds& frames,
                          const std::string& source, const std::string& model_key, Cache& cache);

}  // namespace tilecast
