// The host's own work, and what waits for what between it and the stages.
#pragma once

#include "program/measurements.hpp"

namespace tilecast {

/// Twice its MACs, or the elements that it reads or writes if those are more. None unless it is a listed host
/// operator.
int64_t host_operations(const Graph& host, const Node& node);
/// Of all nodes, for one frame.
int64_t host_operations(const Program& program);
Cycle host_cycles(const Program& program);
Cycle host_cycles(const Program& program, const Node& node);
/// Refuses to time the host of a program that does not say which operator has which MACs.
void require_host_macs(const Program& program);

/// A milestone is an output of a stage, or a step of the host. Frames pass each one in order.
using Milestones = std::vector<size_t>;

struct Precedence {
  explicit Precedence(const Program& program);
  /// Of one stage by itself, without the host's steps.
  Precedence(const Program& program, size_t stage);

  struct Step {
    const Node* node = nullptr;
    int64_t operations = 0;
    Cycle cycles = 0;
    Milestones after;
  };

  /// By stage: the milestone of its first output, and those that each input waits for.
  std::vector<size_t> first_output;
  std::vector<std::vector<Milestones>> inputs;
  /// The operators that take time. Their milestones come after those of all outputs.
  std::vector<Step> steps;
  size_t first_step = 0;
};

}  // namespace tilecast
