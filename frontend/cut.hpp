// Takes a part of a model, before anything else is done with it.
#pragma once

#include <string>
#include <vector>

#include "frontend/feeds.hpp"
#include "frontend/quantizer/config.hpp"

namespace tilecast {

/// The tensors in `from` become inputs, and those in `to` the only outputs. Shapes and dimensions that
/// `feeding` gives for inputs that are cut away serve to find the shapes of the new ones, and are then
/// removed from it.
void keep_part(OnnxModel& file, const std::vector<std::string>& from, const std::vector<std::string>& to,
               FeedOptions& feeding);
/// Leaves a config of the `whole` model with what concerns the `part`.
void narrow_config(QuantConfig& config, const Graph& whole, const Graph& part);

}  // namespace tilecast
