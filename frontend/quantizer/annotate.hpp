// Step 2: each site and each weight gets an encoding, from the options and the config.
#pragma once

#include "frontend/quantizer/given.hpp"
#include "frontend/quantizer/options.hpp"
#include "frontend/quantizer/sites.hpp"

namespace tilecast {

struct Annotation {
  Sites found;
  /// Those that have a grid of their own. Other sites take their leader's.
  std::map<ValueId, Encoding> activations;
  /// By the name of the node that multiplies by them.
  std::map<std::string, Encoding> weights;
  /// What is rounded for one node alone.
  std::map<Edge, Encoding> edges;
  std::set<std::string> float_nodes;
  std::vector<std::string> notes;
  struct Bits {
    std::optional<int64_t> input;
    std::optional<int64_t> weights;
  };
  /// What the options ask of the layer that starts with each node.
  std::map<std::string, Bits> chosen_bits;
  /// By the node's name: what its weights are multiplied by, for each channel of its input.
  std::map<std::string, std::vector<float>> smoothing;

  /// Those that have neither a grid nor an interval yet.
  std::vector<ValueId> uncalibrated() const;
  /// Of every tensor that is rounded.
  std::map<ValueId, Quantization> grids() const;
  /// As our own config, which gives the same again.
  QuantConfig config(const Graph& origin) const;
};

/// `planned` is `origin` with its tokens rounded, if they are to be.
Annotation annotate(const Graph& written, const Graph& origin, const Graph& planned,
                    const QuantizeOptions& options, bool calibrates);

}  // namespace tilecast
