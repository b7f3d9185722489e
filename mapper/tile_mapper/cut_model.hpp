// A model's layers in one list, cut into clusters. Stages and replicas are planned on this, without weights.
#pragma once

#include <map>
#include <vector>

#include "mapper/tile_mapper/clusters.hpp"
#include "mapper/tile_mapper/strips.hpp"

namespace tilecast {

/// What sizing the buffers of an earlier try has shown of a layer.
struct BufferHint {
  /// Fewer output channels in a cluster than a crossbar could take, so that its buffers fit.
  std::optional<int64_t> most_columns;
  /// The most that one of its units wanted.
  int64_t bytes = 0;
};
using BufferHints = std::map<LayerId, BufferHint>;

/// Its operands name the cut model's streams, not those of its device graph.
struct CutLayer {
  const Layer* layer = nullptr;
  Operand input;
  std::vector<Operand> sides;
  StreamId output;
  Strips strips;
  std::vector<Cluster> clusters;
  /// A pool's windows straddle the strips, so replicas stop at the first one, and send `unpooled` on to units
  /// of its own.
  size_t first_pool = 0;
  StreamId unpooled;
  /// How those units may share the pool's windows. Absent if the layer has several pools, or only a share of
  /// its output.
  std::optional<Strips> pool_strips;
  std::optional<int64_t> pinned_replicas;
  int64_t buffer_bytes = 0;
  /// The pixels of `output` that it makes. For a part of a Concat, other layers make the rest.
  PixelSet share;
  RunsOn runs_on;
  /// That of each of its clusters.
  std::optional<Attention> attention;
  /// If it is in a recurrent cell's loop, the first layer of that. No stage ends inside one.
  std::optional<LayerId> loop;

  /// Each pixel needs those before it, so replicas could not share them.
  bool is_sequential() const { return attention || loop; }
  int64_t weight_bits() const { return layer->matrix ? layer->matrix->weight_codes.bits() : 8; }
  bool has_pool() const { return first_pool < layer->steps.size(); }
  bool can_replicate() const { return !is_sequential() && (layer->matrix || !has_pool()); }
  const std::string& name() const { return layer->operators.front().name; }
};

struct StreamUse {
  Stream stream;
  /// If the host has it at the start.
  std::optional<Transfer> from_host;
  /// Operands and transfers that read it, and the last layer among them.
  int64_t readers = 0;
  std::optional<LayerId> last_reader;
};

struct OutputUse {
  Transfer transfer;
  /// How many layers there are up to the end of its device graph.
  int64_t layers_before = 0;
};

/// It refers to the model and the chip.
struct CutModel {
  const Model& model;
  const Arch& arch;
  IdVector<LayerId, CutLayer> layers;
  IdVector<StreamId, StreamUse> streams;
  std::vector<OutputUse> outputs;
};

/// By layer, in the order of the device graphs.
using TypeChoices = IdVector<LayerId, RunsOn>;

/// A layer that has no entry in `types` runs on the crossbars of `tile:`.
CutModel cut_model_of(const Model& model, const Arch& arch, const BufferHints& hints = {},
                      const TypeChoices& types = {});

/// A cluster, or those of its pieces that are in one stage. The first of them takes the sums of the others.
struct Portion {
  LayerId layer;
  int64_t cluster = 0;
  Range pieces;

  bool has_root() const { return pieces.begin == 0; }
};
using Portions = std::vector<Portion>;

/// Every cluster, in order.
Portions whole_model(const CutModel& cut_model);

}  // namespace tilecast
