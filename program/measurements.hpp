// What a simulation counts, and the figures that come from the counts.
#pragma once

#include <string>
#include <vector>

#include "ir/analog_counts.hpp"
#include "program/program.hpp"

namespace tilecast {

using Cycle = int64_t;

/// Flits through each port, by MeshSize::port_index; then those of the second mesh, if there is one.
struct PortFlits {
  /// Those that left a router by the port: over a link, or to a tile or the host.
  std::vector<int64_t> out;
  /// Those that a tile or the host put in by it.
  std::vector<int64_t> injected;

  /// The flits that crossed a link between routers.
  int64_t hops(MeshSize mesh) const;
  PortFlits& operator+=(const PortFlits& more);
};

/// The port that has this place in those lists.
Attachment attachment_at(MeshSize mesh, int32_t port);

inline constexpr int64_t kTimelineFrames = 8;

struct UnitCounters {
  /// The work of its crossbar or of its vector unit, whichever is more.
  Cycle busy_cycles = 0;
  /// A result was ready for the vector unit, but a flow's queue had no room.
  Cycle blocked_cycles = 0;
  /// Windows multiplied, and pixels passed through the vector unit.
  int64_t windows = 0;
  int64_t passes = 0;
  /// Sums that did not fit `tile.sum_bits`, and the width that the widest needed. Known only in a run with
  /// values.
  int64_t overflows = 0;
  int64_t widest_sum_bits = 0;
  /// From its first window to its last, for each of the first few frames.
  std::vector<Range> frames;
  AnalogCounts analog;
  /// If there are stages, the time for which its tile was its own.
  Cycle present_cycles = 0;
};

/// What a flow's sender has put into the mesh.
struct FlowCounters {
  int64_t bytes = 0;
  int64_t flits = 0;
  /// The most pixels that its queue has held.
  int64_t most_queued = 0;
};

/// Counts from the start of a run to the end of its latest frame. If the run covers several stages, the units
/// and flows of each follow those of the one before.
struct Counters {
  int64_t frames = 0;
  Cycle cycles = 0;
  PortFlits flits;
  IdVector<UnitId, UnitCounters> units;
  IdVector<FlowId, FlowCounters> flows;
  /// By receiver, the most pixels that its inlet has held. Counted only if asked for.
  std::vector<int64_t> most_held;
  /// The flows of weights, likewise stage after stage.
  IdVector<FlowId, FlowCounters> loads;
};

/// Where one stage's counts start among those of all.
struct StageOffsets {
  size_t units = 0;
  size_t flows = 0;
  size_t loads = 0;
};
/// These put a stage's units and flows after the others, and add those of a later batch to them.
void append_stage(Counters& total, const Counters& stage);
void add_stage(Counters& total, const Counters& stage, StageOffsets offsets);

enum class BottleneckKind : uint8_t { kTile, kLink, kHost, kMemory };

/// Just which part a bottleneck is, and where.
struct Culprit {
  enum class Part : uint8_t {
    /// The pace is one that the chip's keys ask for.
    kNone,
    kCrossbar,
    kEngine,
    kVector,
    /// Between routers, or between a router and a tile, a memory or the host.
    kLink,
    kHostPort,
    kHostWork,
    kMemory,
    /// Between stages: bringing the weights to their tiles, and writing them there.
    kWeightTransfer,
    kWeightWrites
  };
  Part part = Part::kNone;
  size_t stage = 0;
  Attachment at;
  /// The tile's type, the link's mesh or the memory's number.
  int32_t number = 0;
};

struct Bottleneck {
  BottleneckKind kind = BottleneckKind::kHost;
  std::string name;
  /// The share of the interval for which it works.
  double utilization = 0;
  double cycles_per_frame = 0;
  /// Which keys would help.
  std::string_view advice;
  Culprit culprit;
};

/// The energy of events, in bins that follow each other from a run's first cycle.
struct EnergyCurve {
  Cycle bin_cycles = 1;
  std::vector<double> pj;
};

/// The pace of frames that follow each other without a gap.
struct SteadyState {
  Cycle interval_cycles = 0;
  /// False if the measurement was cut short while its uncertainty was still over 2%.
  bool settled = true;
  Bottleneck bottleneck;
  /// The energy of events, for each cycle of the busiest stretch.
  double peak_cycle_pj = 0;
  /// The least gap that the host leaves between frames, for mapping.frames_per_second or mapping.power_w.
  Cycle paced_cycles = 0;
  /// Of the run of frames back to back.
  EnergyCurve energy_curve;
  /// How far the true mean may be from `interval_cycles`, either way. It is 0 if the frames repeat.
  Cycle uncertainty_cycles = 0;
};

/// What frames back to back show of a program of one stage.
struct SteadyRun {
  SteadyState steady;
  /// As in Measurements::busy_runs.
  Counters busy;
  /// The frame by itself that came before them.
  Counters alone;
};

/// What the mapper learns of a candidate, and the flits that were moved through routers to learn it.
struct BriefRun {
  double interval_cycles = 0;
  int64_t flits = 0;
  /// Set if a full measurement would have ended at the same frame, and so need not be made.
  std::optional<SteadyRun> in_full;
};

/// One stage of several, for a whole batch of frames.
struct StageTiming {
  Cycle reload_cycles = 0;
  Cycle batch_cycles = 0;
  Bottleneck bottleneck;
  /// When each of those two begins, in a run that starts with this batch. They overlap those of other stages.
  Cycle reload_start = 0;
  Cycle batch_start = 0;
};

/// One stage's part in the frame that has the chip to itself. Cycles count from that frame's start.
struct LoneStage {
  Range loading;
  /// From each unit's first window to its last.
  IdVector<UnitId, Range> units;
};

/// A prompt, and the tokens after it.
struct Generation {
  /// The new ones. Empty in a run without values.
  std::vector<int64_t> tokens;
  /// Until the first new token is known, and then from each to the next.
  Cycle prefill_cycles = 0;
  std::vector<Cycle> token_cycles;
  /// How many of the prompt's tokens pass through a stage before the next is loaded.
  int64_t prompt_batch = 0;
  /// For each of the prompt's `contexts`.
  std::vector<Cycle> context_cycles;
};

struct Measurements {
  /// Of the frames that were asked for.
  Counters run;
  Cycle latency_cycles = 0;
  SteadyState steady;
  /// The events that are priced: those of one frame, or of one batch if there are several stages.
  Counters sample;
  /// Empty unless there are several.
  std::vector<StageTiming> stages;
  /// For each stage, a run of frames back to back. Its `frames`, `cycles` and `flits`, and its units' busy
  /// and blocked cycles, leave out the start.
  std::vector<Counters> busy_runs;
  std::vector<LoneStage> lone_stages;
  /// If set, `run` is the whole text, and the rest is of a token after the prompt.
  std::optional<Generation> generation;
};

}  // namespace tilecast
