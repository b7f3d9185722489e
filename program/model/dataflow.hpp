// A stage as actors and the flows between them, with the tables that the rule in firing.hpp reads. Counts run
// on from frame to frame.
#pragma once

#include <memory>
#include <vector>

#include "program/model/work.hpp"

namespace tilecast {

using ReceiverId = Id<struct ReceiverTag>;

/// A count that grows with each step, the same way in every frame.
class Staircase {
 public:
  Staircase() = default;
  /// The count after each step of one frame, and what a whole frame adds.
  Staircase(std::vector<int32_t> counts, int64_t per_frame);

  int64_t at(int64_t frame, int64_t step) const {
    return frame * per_frame_ + first_ + step * rise_ + table_[step & mask_];
  }
  /// The count once `steps` steps are done, over any number of frames.
  int64_t after(int64_t steps) const {
    return steps == 0 ? 0 : at((steps - 1) / length_, (steps - 1) % length_);
  }
  int64_t per_frame() const { return per_frame_; }
  /// The most that one step adds.
  int64_t tallest_step() const;

 private:
  static constexpr int32_t kNoCount = 0;

  /// Most rise evenly. Those have no table, since reading one misses the cache at nearly every firing.
  const int32_t* table_ = &kNoCount;
  int64_t per_frame_ = 0;
  int32_t mask_ = 0;
  int32_t first_ = 0;
  int32_t rise_ = 0;
  int32_t length_ = 0;
  std::shared_ptr<const std::vector<int32_t>> counts_;
};

/// What an engine asks of one flow.
struct Demand {
  /// By firing: how many of the flow's pixels must have arrived before it.
  Staircase needed;
  /// By firing: how many pixels that were read are freed after it.
  Staircase freed;
  /// By pixel: how many are never read. These are freed as they arrive.
  Staircase unread;
  /// By firing: the first pixel of the whole tensor that a later firing reads.
  Staircase oldest;

  /// How many pixels have left the inlet, once that many firings are done and that many pixels have arrived.
  int64_t released(int64_t firings, int64_t arrived) const {
    return freed.after(firings) + unread.after(arrived);
  }
};

/// A matrix engine fires as a crossbar does. The writer programs weights, a row at a time.
enum class Engine : uint8_t { kCrossbar, kVector, kWriter };
std::string_view engine_name(Engine engine);

/// One inlet, and the engine that empties it.
struct Receiver {
  FlowId flow;
  /// Absent for the host, which has room for everything; `port` then numbers the stage's outputs.
  std::optional<UnitId> unit;
  size_t port = 0;
  size_t inlet = 0;
  Engine engine = Engine::kVector;
  Demand demand;
  /// Among its unit's.
  size_t actor = 0;
};

/// One engine's part of a unit's work. It fires once for each of the unit's windows, in order.
struct Actor {
  Engine engine = Engine::kVector;
  std::vector<ReceiverId> inlets;
  std::vector<FlowId> outlets;
  /// Whether each firing takes a result of the actor before it.
  bool has_previous = false;
  /// How many of its results may wait for the actor after it. The last has none.
  int64_t slots = 0;
};

struct UnitPlan {
  int64_t firings = 0;
  /// These three list the inlets and outlets of `actors` by engine.
  std::vector<ReceiverId> crossbar_inlets;
  std::vector<ReceiverId> vector_inlets;
  std::vector<FlowId> outlets;
  /// By firing: pixels that have passed through the vector unit, each result of a pool included.
  Staircase passes;
  /// In the order in which a window goes through them.
  std::vector<Actor> actors;

  const std::vector<ReceiverId>& inlets(Engine engine) const {
    return engine == Engine::kCrossbar ? crossbar_inlets : vector_inlets;
  }
};

struct FlowPlan {
  /// By firing of the source's vector unit: how many pixels have entered the flow's queue.
  Staircase emitted;
  std::vector<ReceiverId> receivers;
};

struct Dataflow {
  IdVector<UnitId, UnitPlan> units;
  IdVector<FlowId, FlowPlan> flows;
  IdVector<ReceiverId, Receiver> receivers;

  explicit Dataflow(const Stage& stage);

  bool reaches_host(FlowId flow) const {
    return std::ranges::any_of(flows[flow].receivers, [&](ReceiverId id) { return !receivers[id].unit; });
  }
};

Inlet& inlet_of(Stage& stage, const Receiver& receiver);
const Inlet& inlet_of(const Stage& stage, const Receiver& receiver);
/// Where the receiver's packets leave the mesh.
Attachment attachment_of(const Receiver& receiver, const Stage& stage);
/// The distinct places to which a flow goes.
std::vector<Attachment> ends_of(FlowId flow, const Dataflow& dataflow, const Stage& stage);

/// As release 0.1's API has it.
inline UnitWork work_per_frame(const Unit& unit, const UnitPlan& /*plan*/, const Arch& arch) {
  return work_per_frame(unit, arch);
}

}  // namespace tilecast
