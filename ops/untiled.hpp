// The reference answer: a converted model, run a whole layer at a time, with no tiles and no mesh.
#pragma once

#include <optional>
#include <vector>

#include "ir/device_graph.hpp"
#include "kernels/multiplier.hpp"
#include "ops/executor.hpp"

namespace tilecast {

class UntiledModel {
 public:
  /// The model must outlive it.
  UntiledModel(const Model& model, Requant requant);
  UntiledModel(const UntiledModel&) = delete;

  /// One frame.
  Tensors run(const Tensors& inputs) const;

 private:
  Tensors run_device(const Node& call, const Tensors& inputs);

  const Model& model_;
  Requant requant_;
  /// By device graph and layer.
  std::vector<std::vector<std::optional<Multiplier>>> multipliers_;
  Executor executor_;
};

}  // namespace tilecast
