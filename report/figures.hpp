// The figures that several reports show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arch/hardware.hpp"
#include "program/measurements.hpp"
#include "program/model/schedule.hpp"
#include "report/advice/remedy.hpp"
#include "support/decibels.hpp"
#include "support/problem.hpp"

namespace tilecast {

/// Cycles are the mean over the layer's units, and add up to the run's.
struct LayerFigures {
  std::string name;
  /// "Conv-Add-Relu".
  std::string operators;
  int64_t tiles = 0;
  int64_t macs = 0;
  Cycle busy_cycles = 0;
  Cycle starved_cycles = 0;
  Cycle blocked_cycles = 0;
  size_t first_stage = 0;
  /// The most that any of its clusters has.
  int64_t replicas = 1;
  int64_t copies = 1;
  int64_t overflows = 0;
  int64_t widest_sum_bits = 0;
  AnalogCounts analog;
  RunsOn runs_on;
  /// If there are stages, its tiles are then being loaded or work for another one.
  Cycle off_chip_cycles = 0;
};

/// Without counters, the cycles are zero.
std::vector<LayerFigures> layer_figures(const Program& program, const Counters& counters = {});
/// How a layer's units spend their time while frames follow each other. The shares add up to 1.
struct LayerShares {
  double busy = 0;
  double starved = 0;
  double blocked = 0;
  double off_chip = 0;
};
std::vector<LayerShares> steady_shares(const Program& program, const Measurements& measured);
std::string operator_types(const LayerInfo& layer);

struct StageFigures {
  Range layers;
  int64_t tiles = 0;
  int64_t weight_bytes = 0;
  /// For one frame: to a memory or the host for later stages, and back from there.
  int64_t spilled_bytes = 0;
  int64_t restored_bytes = 0;
};
/// Empty for a program of one stage.
std::vector<StageFigures> stage_figures(const Program& program, const Schedule& schedule);

struct MemoryFigures {
  const Memory& memory;
  int64_t used_bytes = 0;
  /// For one frame, with its share of a batch's weights.
  double read_bytes = 0;
  double written_bytes = 0;
  double busy_cycles = 0;
};
std::vector<MemoryFigures> memory_figures(const Program& program, const Schedule& schedule);

/// The key of a unit at an end of a flow, or else "host" or a memory's name.
std::string end_name(const Schedule& schedule, const Stage& stage, const Flow& flow,
                     std::optional<UnitId> unit);
/// The share of the cells of the tiles in use that hold a weight, over all stages.
double cell_use(const Program& program);
/// The keys of the costs that have no source, and that count for something.
std::vector<std::string> assumed_costs(const Hardware& hardware);

/// The nodes that do work on the host: not those that only pack or unpack a transfer.
std::vector<const Node*> host_operators(const Graph& host);
std::string_view pool_kind_name(PoolKind kind);
std::string_view bottleneck_kind_name(BottleneckKind kind);

/// The interval if only crossbars took time: no network, vector work or programming.
Cycle crossbar_bound_cycles(const Program& program);

/// What a command did, besides the measurements.
struct RunFacts {
  struct Output {
    std::string name;
    /// From the result's folder.
    std::string path;
    /// Of that file.
    std::string sha256;
  };
  struct Accuracy {
    int64_t right = 0;
    int64_t total = 0;
  };

  /// What a run with analog error would have given without it.
  struct Ideal {
    std::vector<Output> outputs;
    std::vector<Difference> differences;
    std::optional<Accuracy> accuracy;
    /// Items whose first output has the same greatest score.
    Accuracy agreement;
  };

  /// An output of a model that tilecast quantized, beside the float model's.
  struct AgainstFloat {
    std::string name;
    std::string frames;
    /// Absent for integers, such as classes, where only equality means anything.
    std::optional<double> decibels;
    double equal_share = 0;
  };

  std::string model_name;
  int64_t frames = 0;
  std::vector<Output> outputs;
  std::optional<Accuracy> accuracy;
  bool timing_only = false;
  bool verified = false;
  std::vector<std::string> notes;
  /// These three change from run to run, and from machine to machine.
  double seconds = 0;
  std::string kernel;
  std::string command;

  std::optional<Ideal> ideal;
  /// Those that the cache spared. They too change from run to run.
  std::vector<std::string> cached_steps;
  std::vector<AgainstFloat> against_float;
  std::vector<Problem> problems;
  /// Only with --advise.
  std::optional<Advice> advice;
};

}  // namespace tilecast
