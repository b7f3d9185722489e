// Layers to units, and the flows between them.
#pragma once

#include <map>

#include "program/program.hpp"

namespace tilecast {

struct TiledModel {
  IdVector<LayerId, LayerInfo> layers;
  /// Units have no places yet, flows no routes and inlets no sizes. Partial sums go straight to their roots.
  Stage stage;
};

/// For some layers, fewer output channels in a cluster than a crossbar could take, so that its buffers fit.
using ClusterLimits = std::map<LayerId, int64_t>;

TiledModel map_tiles(const Model& model, const Arch& arch, const ClusterLimits& limits = {});

}  // namespace tilecast
