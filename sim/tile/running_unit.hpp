// A unit's timing, by the rule in program/model/firing.hpp.
//
// A firing is booked as soon as all that it waits for is known, even if its engine is still busy. Its results
// and grants carry the cycles at which they take effect, so a tile wakes only for a packet or for room in a
// queue, unless several units share it.
#pragma once

#include <memory>
#include <optional>

#include "program/model/attention_work.hpp"
#include "sim/interface/flow_ends.hpp"
#include "sim/tile/datapath.hpp"
#include "sim/tile/running_actor.hpp"

namespace tilecast {

/// When a tile's engines, which its units share, are next free.
struct Engines {
  Cycle crossbar_free = 0;
  Cycle vector_free = 0;
  /// Units that share them book nothing ahead, since another's window might come first. The unit that has
  /// just been asked is woken at `next_start` instead.
  bool shared = false;
  Cycle next_start = kNever;

  bool must_wait(Cycle start, Cycle now) {
    if (!shared || start <= now) return false;
    next_start = std::min(next_start, start);
    return true;
  }
};

class RunningUnit final : public Arithmetic {
 public:
  /// `ends` has one for each mesh. Its flows ring `alarm` if there is one, and otherwise the tile's.
  RunningUnit(UnitId id, const SimulatedStage& simulated, const std::vector<FlowEnds*>& ends,
              Engines& engines, Alarm* alarm);
  RunningUnit(const RunningUnit&) = delete;

  /// The tile is its own from that cycle. `weights` are those that were loaded, or null if they are resident.
  void start(Cycle cycle, const Tensor* weights);
  /// Books all the firings that it can.
  void advance(Cycle now);
  void catch_up() override;
  bool has_booked_reads() const {
    return !unit_.multiplies() || actors_.front().next.frame >= simulated_.frames;
  }
  /// Whether its buffers are empty, and nothing more will come. If only a flow is missing, the alarm rings
  /// for it.
  bool is_over() const;
  UnitId id() const { return id_; }
  UnitCounters counters() const;

 private:
  /// False if the actor cannot fire.
  bool fire(RunningActor& running, Cycle now);
  /// Each gives the cycles of the actor's next firing on its engine, if that can be booked now.
  std::optional<Range> book_read(RunningActor& running, Cycle now);
  std::optional<Range> book_passes(RunningActor& running, Cycle now);
  Query query_of(const Attention& attention, const Firing& firing) const;
  /// The firings that have been through every actor.
  const Firing& finished() const { return actors_.back().next; }
  /// Call for every firing, so that no frame is left out.
  void extend_frame(int64_t frame, Range cycles);
  /// A task: the arithmetic of the firings before `end`.
  void compute_until(int64_t end);
  void compute(Datapath& datapath, int64_t frame, Range firings);

  /// What each firing reads comes first, so that it takes few cache lines.
  std::vector<RunningActor> actors_;
  Engines& engines_;
  Observer* observer_;
  int64_t frame_firings_;
  /// The firing at which its arithmetic is next given tasks. kNever in a run without values.
  int64_t catch_up_at_ = kNever;
  Cycle mvm_cycles_;
  Cycle pass_cycles_;
  int64_t copies_;
  int64_t windows_ = 0;
  int64_t passes_ = 0;
  /// The latest read that it has booked, and how many more windows its copies have room for.
  Cycle read_start_ = 0;
  int64_t read_room_ = 0;
  Cycle blocked_since_ = kNever;
  Cycle blocked_cycles_ = 0;
  Staircase passes_by_firing_;
  UnitWork work_;
  std::unique_ptr<AttentionWork> attention_;
  std::vector<Range> frames_;
  std::vector<Handover> handovers_;
  int64_t batch_;

  /// Tasks read these.
  alignas(64) UnitId id_;
  const SimulatedStage& simulated_;
  const Unit& unit_;
  const UnitPlan& plan_;

  /// These belong to the tasks, and so have cache lines of their own.
  alignas(64) int64_t computed_ = 0;
  std::vector<PortBuffer> ports_;
  std::optional<Datapath> datapath_;
};

}  // namespace tilecast
