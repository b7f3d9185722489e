// Runs a graph on the host.
#pragma once

#include <functional>
#include <vector>

#include "ops/operator.hpp"

namespace tilecast {

/// Runs one node on tensors as their values store them: codes where they are quantized.
Tensors evaluate_node(const Graph& graph, const Node& node, const Operator& op, Tensors stored);

/// A graph whose nodes are bound once, for any number of frames. The graph must outlive it.
class Executor {
 public:
  /// Runs a device graph on stored tensors.
  using DeviceCall = std::function<Tensors(const Node& call, const Tensors& inputs)>;

  /// Without `device_call`, a frame must be given the results of device graphs before it needs them.
  explicit Executor(const Graph& graph, DeviceCall device_call = {});

  /// The values of one frame. Each is computed when it is first needed, and dropped after its last reader.
  class Frame {
   public:
    /// Is shown each value as it is made, and may change it.
    using Watcher = std::function<void(ValueId value, Tensor& stored)>;

    /// `inputs` are the graph's, in order.
    Frame(const Executor& executor, const Tensors& inputs, Watcher watcher = {});

    void set(ValueId value, Tensor stored) { values_[value] = std::move(stored); }
    Tensor get(ValueId value);
    /// The graph's outputs, in the model's own types.
    Tensors outputs();

   private:
    void run(size_t index);

    const Executor& executor_;
    Watcher watcher_;
    IdVector<ValueId, Tensor> values_;
    IdVector<ValueId, int> readers_left_;
  };

 private:
  const Graph& graph_;
  DeviceCall device_call_;
  std::vector<Operator> operators_;
  IdVector<ValueId, std::optional<size_t>> producers_;
  IdVector<ValueId, int> readers_;
};

}  // namespace tilecast
