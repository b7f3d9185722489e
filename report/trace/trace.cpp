#include "report/trace/trace.hpp"

#include <fmt/core.h>

#include "report/trace/trace_tracks.hpp"

namespace tilecast {
namespace {

/// Follows one stage, or the loading of its weights, through one batch.
class StageTracer final : public Observer {
 public:
  struct Setup {
    const Program& program;
    TraceTracks& tracks;
    int64_t stage = 0;
    bool is_loading = false;
    int64_t first_frame = 0;
  };
  explicit StageTracer(const Setup& setup)
      : setup_(setup),
        tracks_(setup.tracks),
        meter_(tracks_.meter().follow(setup.stage, setup.is_loading, setup.first_frame)) {}

  void begin_stage(const Stage& stage, const Dataflow& dataflow, Range reload) override {
    meter_->begin_stage(stage, dataflow, reload);
    for (const Unit& unit : stage.units)
      units_.push_back({.place = tracks_.place_at({unit.position, kLocal}),
                        .unit = &unit,
                        .quoted = json_string(setup_.program.layers[unit.key.layer].operators.front().name)});
    for (const Flow& flow : stage.flows)
      flows_.push_back({.place = tracks_.place_at(source_of(flow, stage)),
                        .track = flow.mesh_number(setup_.program.arch.noc) == 0 ? kSendingTrack : kSumsTrack,
                        .quoted = json_string(fmt::format("{} {}", flow_kind_name(flow.kind), flow.tensor)),
                        .crossings = tracks_.topology().crossings(flow.route)});
    for (const Receiver& receiver : dataflow.receivers)
      receivers_.push_back(tracks_.place_at(attachment_of(receiver, stage)));
  }

  void work(UnitId id, Engine engine, Range cycles, int64_t frame, Cycle now) override {
    tracks_.pass_to(now);
    meter_->work(id, engine, cycles, frame, now);
    if (engine == Engine::kWriter) tracks_.add_programming(cycles);
    UnitState& unit = units_[id];
    if (unit.place == nullptr) return;
    frame += setup_.first_frame;
    if (engine == Engine::kVector && unit.blocked_since) {
      tracks_.end_block(*unit.place, *unit.unit, {*unit.blocked_since, cycles.begin}, frame);
      unit.blocked_since.reset();
    }
    constexpr std::array kTrackOf = {kCrossbarTrack, kVectorTrack, kWriterTrack};
    tracks_.add_span(
        *unit.place, kTrackOf.at(static_cast<size_t>(engine)), cycles,
        {.quoted = unit.quoted, .value = unit.unit->key.layer.value, .detail = "frame", .number = frame});
  }

  void multiply(UnitId id, Range cycles, Cycle now) override { meter_->multiply(id, cycles, now); }
  void carry(FlowId id, int64_t bytes, Range cycles) override { meter_->carry(id, bytes, cycles); }

  void block(UnitId id, Cycle start, Cycle /*now*/) override {
    if (units_[id].place == nullptr) return;
    units_[id].blocked_since = start;
    tracks_.begin_block(*units_[id].place, start);
  }

  void send(FlowId id, int64_t flits, Cycle now) override {
    tracks_.pass_to(now);
    if (!setup_.is_loading && !std::exchange(has_begun_, true)) tracks_.begin_stage(setup_.stage, now);
    const FlowState& flow = flows_[id];
    if (flow.crossings > 0) tracks_.count_die_flits(flits * flow.crossings, now);
    if (flow.place != nullptr)
      tracks_.add_span(*flow.place, flow.track, {now, now + flits},
                       {.quoted = flow.quoted, .value = id.value, .detail = "flow", .number = id.value});
  }

  void receive(ReceiverId id, Cycle now) override {
    tracks_.pass_to(now);
    if (receivers_[id] != nullptr) tracks_.count_packet(*receivers_[id], now);
  }

  void end_stage(Range cycles) override { tracks_.add_stage(setup_.stage, setup_.is_loading, cycles); }

 private:
  struct UnitState {
    const TraceTracks::Place* place = nullptr;
    const Unit* unit = nullptr;
    std::string quoted;
    std::optional<Cycle> blocked_since;
  };
  struct FlowState {
    const TraceTracks::Place* place = nullptr;
    Track track = kSendingTrack;
    std::string quoted;
    int64_t crossings = 0;
  };

  Setup setup_;
  TraceTracks& tracks_;
  std::unique_ptr<Observer> meter_;
  bool has_begun_ = false;
  IdVector<UnitId, UnitState> units_;
  IdVector<FlowId, FlowState> flows_;
  IdVector<ReceiverId, const TraceTracks::Place*> receivers_;
};

class FileTracer final : public Tracer {
 public:
  FileTracer(const Program& program, const TraceLimits& limits, const FileSink& sink)
      : program_(program), tracks_(program, limits, sink) {}

  std::unique_ptr<Observer> follow(size_t stage, bool is_loading, int64_t first_frame) override {
    return std::make_unique<StageTracer>(StageTracer::Setup{.program = program_,
                                                            .tracks = tracks_,
                                                            .stage = static_cast<int64_t>(stage),
                                                            .is_loading = is_loading,
                                                            .first_frame = first_frame});
  }
  void end_frame(Cycle now) override { tracks_.end_frame(now); }
  void watch_mesh(const MeshProbe& probe) override { tracks_.watch_mesh(probe); }
  void host_work(const Node& node, int64_t operations, Range cycles, int64_t frame) override {
    tracks_.pass_to(cycles.begin);
    tracks_.meter().host_work(node, operations, cycles, frame);
    tracks_.add_host_work(node, cycles, frame);
  }
  void memory_work(size_t memory, bool is_write, Range cycles, Cycle now) override {
    tracks_.pass_to(now);
    tracks_.add_memory_work(memory, is_write, cycles);
  }
  void finish() override { tracks_.close(); }

 private:
  const Program& program_;
  TraceTracks tracks_;
};

}  // namespace

std::unique_ptr<Tracer> make_tracer(const Program& program, const TraceLimits& limits, const FileSink& sink) {
  return std::make_unique<FileTracer>(program, limits, sink);
}

}  // namespace tilecast
