// The figures that several reports show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/counters.hpp"

namespace tilecast {

/// Cycles are the mean over the layer's tiles, and add up to the run's.
struct LayerFigures {
  std::string name;
  /// "Conv-Add-Relu".
  std::string operators;
  int64_t tiles = 0;
  int64_t macs = 0;
  Cycle busy_cycles = 0;
  Cycle starved_cycles = 0;
  Cycle blocked_cycles = 0;
};

/// Without counters, the cycles are zero.
std::vector<LayerFigures> layer_figures(const Program& program, const Counters& counters = {});
std::string operator_types(const LayerInfo& layer);
int64_t device_macs(const Program& program);
/// The buffers of the tile that has most, rounded up.
int64_t fullest_tile_kib(const Program& program);
/// The nodes that do work on the host: not those that only pack or unpack a transfer.
std::vector<const Node*> host_operators(const Graph& host);
std::string_view bottleneck_kind_name(BottleneckKind kind);

/// What a command did, besides the measurements.
struct RunFacts {
  struct Output {
    std::string name;
    /// From the result's folder.
    std::string path;
  };
  struct Accuracy {
    int64_t right = 0;
    int64_t total = 0;
  };

  std::string model_name;
  int64_t frames = 0;
  std::vector<Output> outputs;
  std::optional<Accuracy> accuracy;
  bool timing_only = false;
  bool verified = false;
  std::vector<std::string> notes;
  /// These two change from run to run, and from machine to machine.
  double seconds = 0;
  std::string kernel;
};

}  // namespace tilecast
