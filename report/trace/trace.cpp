#include "report/trace/trace.hpp"

#include <array>
#include <set>

#include "report/trace/trace_files.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

constexpr int64_t kChipProcess = 1;
/// A place's first signals. Each of these has a wire, and then a number that says for which layer or flow.
enum Track : uint8_t { kSending, kSendingSums, kCrossbar, kVector, kTracks };
constexpr std::array<std::array<const char*, 2>, kTracks> kSignalNames = {{{"sending", "flow"},
                                                                           {"sending_sums", "sums_flow"},
                                                                           {"crossbar", "crossbar_layer"},
                                                                           {"vector", "vector_layer"}}};

class FileTracer final : public Tracer {
 public:
  FileTracer(const Program& program, const TraceLimits& limits, const FileSink& sink)
      : program_(program),
        cycles_(limits.cycles),
        events_(sink, program.arch.clock_mhz),
        waves_(sink, program.arch.clock_mhz, limits.cycles) {
    std::set<Position> used;
    for (const Stage& stage : program.stages) {
      for (const Unit& unit : stage.units) used.insert(unit.position);
    }
    for (const Position at : limits.tiles)
      require(used.contains(at),
              "--trace-tile: the mapping has no unit at {}; floor.svg shows where they are",
              position_text(at));
    waves_.begin_scope("chip");
    frames_signal_ = waves_.declare("frames_done", 32);
    stage_signal_ = waves_.declare("stage", 32);
    reload_signal_ = waves_.declare("programming", 1);
    stage_track_ = add_track(kChipProcess, "stages");
    frame_track_ = add_track(kChipProcess, "frames");
    for (const Attachment port : limits.tiles.empty() ? program.host_ports : std::vector<Attachment>())
      add_place(port);
    for (const Position at : limits.tiles.empty() ? used : std::set(limits.tiles.begin(), limits.tiles.end()))
      add_place({at, kLocal});
    waves_.end_scope();
    waves_.end_declarations();
    for (const LayerInfo& layer : program.layers)
      layer_names_.push_back(json_string(layer.operators.front().name));
  }

  void begin_stage(const Stage& stage, const Dataflow& dataflow, Range reload) override {
    const int64_t index = &stage - program_.stages.data();
    waves_.change(stage_signal_, reload.begin, index - std::exchange(stage_index_, index));
    pulse(reload_signal_, reload, 1);
    events_.add_span(kChipProcess, stage_track_, reload.overlap(cycles_), "\"programming\"", "stage", index);
    start_ = reload.end;
    first_frame_ = frames_done_;
    units_.clear();
    flows_.clear();
    receivers_.clear();
    for (const Unit& unit : stage.units) units_.push_back({place_at({unit.position, kLocal}), &unit});
    for (const Flow& flow : stage.flows) {
      flows_.push_back({place_at(source_of(flow, stage)),
                        flow.mesh_number(program_.arch.noc) == 0 ? kSending : kSendingSums,
                        json_string(fmt::format("{} {}", flow_kind_name(flow.kind), flow.tensor))});
    }
    for (const Receiver& receiver : dataflow.receivers)
      receivers_.push_back(place_at(attachment_of(receiver, stage)));
  }

  void work(UnitId id, Engine engine, Range cycles, int64_t frame, Cycle now) override {
    UnitState& unit = units_[id];
    if (unit.place == nullptr) return;
    const LayerId layer = unit.unit->key.layer;
    if (engine == Engine::kVector && unit.blocked_since)
      end_block(unit, start_ + cycles.begin, first_frame_ + frame);
    add_span(*unit.place, engine == Engine::kCrossbar ? kCrossbar : kVector, cycles, layer.value,
             layer_names_[layer], "frame", first_frame_ + frame, now);
  }

  void block(UnitId id, Cycle start, Cycle /*now*/) override {
    if (units_[id].place == nullptr) return;
    units_[id].blocked_since = start_ + start;
    waves_.change(units_[id].place->blocked_signal, start_ + start, 1);
  }

  void send(FlowId id, int64_t flits, Cycle now) override {
    const FlowState& flow = flows_[id];
    if (flow.place != nullptr)
      add_span(*flow.place, flow.track, {now, now + flits}, id.value, flow.quoted, "flow", id.value, now);
  }

  void receive(ReceiverId id, Cycle now) override {
    if (receivers_[id] == nullptr) return;
    waves_.change(receivers_[id]->received_signal, start_ + now, 1);
    waves_.write_before(start_ + now);
  }

  void end_frame(Cycle now) override {
    if (stage_index_ + 1 < std::ssize(program_.stages)) return;
    waves_.change(frames_signal_, start_ + now, 1);
    const Range gap = {std::exchange(frame_end_, start_ + now), start_ + now};
    events_.add_span(kChipProcess, frame_track_, gap.overlap(cycles_),
                     fmt::format("\"until frame {} ends\"", frames_done_), "frame", frames_done_);
    ++frames_done_;
  }

  void finish() override {
    events_.close();
    waves_.close();
  }

 private:
  struct Place {
    int64_t process = 0;
    std::array<size_t, kTracks> signals{};
    std::array<int64_t, kTracks> tracks{};
    size_t received_signal = 0;
    size_t blocked_signal = 0;
  };
  struct UnitState {
    const Place* place;
    const Unit* unit;
    std::optional<Cycle> blocked_since;
  };
  struct FlowState {
    const Place* place;
    Track track;
    std::string quoted;
  };

  /// Thread numbers are used once in a trace, and are never a process's.
  int64_t add_track(int64_t process, const std::string& name) {
    events_.name_track(process, ++last_id_, name);
    return last_id_;
  }

  void add_place(Attachment at) {
    const bool is_tile = at.side == kLocal;
    const std::string kind = is_tile ? "tile" : fmt::format("host_{}", side_name(at.side));
    Place& place = places_[at] = {++last_id_};
    events_.name_process(place.process, kind + " " + position_text(at.router));
    waves_.begin_scope(fmt::format("{}_{}_{}", kind, at.router.x, at.router.y));
    for (size_t track = 0; track < (is_tile ? kTracks : 1); ++track) {
      if (track == kSendingSums && program_.arch.noc.meshes() == 1) continue;
      place.tracks.at(track) = add_track(place.process, kSignalNames.at(track)[0]);
      place.signals.at(track) = waves_.declare(kSignalNames.at(track)[0], 1);
      waves_.declare(kSignalNames.at(track)[1], 32);
    }
    place.received_signal = waves_.declare("packets_received", 32);
    if (is_tile) place.blocked_signal = waves_.declare("units_blocked", 32);
    waves_.end_scope();
  }

  const Place* place_at(Attachment at) const { return places_.contains(at) ? &places_.at(at) : nullptr; }

  void pulse(size_t signal, Range cycles, int64_t value) {
    waves_.change(signal, cycles.begin, value);
    waves_.change(signal, cycles.end, -value);
  }

  void add_span(const Place& place, Track track, Range own, int64_t value, const std::string& quoted,
                std::string_view detail, int64_t number, Cycle now) {
    const Range cycles = {start_ + own.begin, start_ + own.end};
    if (cycles.overlap(cycles_).empty()) return;
    events_.add_span(place.process, place.tracks.at(track), cycles.overlap(cycles_), quoted, detail, number);
    pulse(place.signals.at(track), cycles, 1);
    pulse(place.signals.at(track) + 1, cycles, value);
    waves_.write_before(start_ + now);
  }

  /// Units of one tile can be blocked at once, so each has a track.
  void end_block(UnitState& unit, Cycle end, int64_t frame) {
    waves_.change(unit.place->blocked_signal, end, -1);
    const Range cycles =
        Range{std::exchange(unit.blocked_since, std::nullopt).value_or(end), end}.overlap(cycles_);
    if (cycles.empty()) return;
    const auto [track, is_new] = blocked_tracks_.try_emplace(unit.unit);
    if (is_new) track->second = add_track(unit.place->process, "blocked " + unit.unit->key.text());
    events_.add_span(unit.place->process, track->second, cycles, "\"blocked\"", "frame", frame);
  }

  const Program& program_;
  Range cycles_;
  EventTrace events_;
  Waveform waves_;
  int64_t last_id_ = kChipProcess;
  std::map<Attachment, Place> places_;
  std::map<const Unit*, int64_t> blocked_tracks_;
  IdVector<LayerId, std::string> layer_names_;
  size_t frames_signal_ = 0;
  size_t stage_signal_ = 0;
  size_t reload_signal_ = 0;
  int64_t stage_track_ = 0;
  int64_t frame_track_ = 0;
  int64_t frames_done_ = 0;
  Cycle frame_end_ = 0;

  /// Of the stage that is running.
  int64_t stage_index_ = 0;
  Cycle start_ = 0;
  int64_t first_frame_ = 0;
  IdVector<UnitId, UnitState> units_;
  IdVector<FlowId, FlowState> flows_;
  IdVector<ReceiverId, const Place*> receivers_;
};

}  // namespace

std::unique_ptr<Tracer> make_tracer(const Program& program, const TraceLimits& limits, const FileSink& sink) {
  return std::make_unique<FileTracer>(program, limits, sink);
}

}  // namespace tilecast
