// In a sequence model, each token that meets fixed weights is rounded on a scale of its own. Before that,
// each channel's range is moved half into the weights (Xiao et al., "SmoothQuant", 2023).
#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontend/feeds.hpp"
#include "frontend/quantizer/annotate.hpp"

namespace tilecast {

/// The axis of the node's weights along which it sums, if it multiplies tokens by a matrix.
std::optional<int64_t> summed_axis(const Graph& origin, const Node& node);

class TokenPlan {
 public:
  /// Empty unless `origin` is a sequence model, and the options leave its scales to us.
  TokenPlan(const Graph& origin, const QuantizeOptions& options);

  bool empty() const { return inputs_.empty(); }
  /// Finds the smoothing that no config gave.
  void calibrate(const Feeds& frames, const QuantizeOptions& options);
  /// Takes the bits that the options chose, and tells the annotation what to multiply the weights by.
  void settle(Annotation& annotation);
  /// Adds the rounding before each node, and rounds the weights of recurrent ones.
  void write(Graph& written) const;
  void describe(QuantConfig& config) const;

 private:
  /// A tensor that is rounded, and the nodes that read it so.
  struct Input {
    std::vector<const Node*> nodes;
    int64_t bits = 8;
    bool is_smoothed = true;
    /// What each channel is divided by. Empty until it is known.
    std::vector<float> factors;
  };

  void take_config(const Node& node, const OperatorConfig& entry, Input& input);

  const Graph& origin_;
  std::map<ValueId, Input> inputs_;
  /// Of the recurrent nodes, by name.
  std::map<std::string, Encoding> cell_weights_;
};

}  // namespace tilecast
