#include "report/trace/trace_tracks.hpp"

#include <set>

#include "program/model/costs.hpp"
#include "program/model/energy.hpp"
#include "program/model/host_steps.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

constexpr int64_t kChipProcess = 1;
constexpr std::array<std::array<const char*, 2>, kTracks> kSignalNames = {{{"sending", "flow"},
                                                                           {"sending_sums", "sums_flow"},
                                                                           {"crossbar", "crossbar_layer"},
                                                                           {"vector", "vector_layer"},
                                                                           {"writing", "writing_layer"}}};

std::set<Position> traced_tiles(const Program& program, const TraceLimits& limits) {
  std::set<Position> used;
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) used.insert(unit.position);
  }
  for (const Position at : limits.tiles)
    require(used.contains(at), "--trace-tile: the mapping has no unit at {}; floor.svg shows where they are",
            position_text(at));
  return limits.tiles.empty() ? used : std::set(limits.tiles.begin(), limits.tiles.end());
}

}  // namespace

TraceTracks::TraceTracks(const Program& program, const TraceLimits& limits, const FileSink& sink)
    : program_(program),
      schedule_(program),
      floor_(schedule_.floor),
      cycles_(limits.cycles),
      events_(sink, program.arch.clock_mhz),
      waves_(sink, program.arch.clock_mhz, limits.cycles),
      gauges_(events_, waves_, limits.cycles),
      meter_(program, schedule_,
             [this](Range cycles, double pj) {
               if (cycles.end > cycles_.begin)
                 gauges_.show_power(cycles.begin, idle_w_ + pj * 1e-6 * program_.arch.clock_mhz /
                                                                PowerMeter::kStretchCycles);
             }),
      idle_w_(idle_watts(program, hardware_of(program))),
      last_id_(kChipProcess) {
  const std::set<Position> tiles = traced_tiles(program, limits);
  waves_.begin_scope("chip");
  frames_signal_ = waves_.declare("frames_done", 32);
  stage_signal_ = waves_.declare("stage", 32);
  programming_signal_ = waves_.declare("programming", 1);
  if (topology().has_dies()) die_flits_signal_ = waves_.declare("flits_between_dies", 32);
  gauges_.add_power(kChipProcess);
  frame_track_ = add_track(kChipProcess, "frames");
  if (limits.tiles.empty()) {
    if (host_cycles(program) > 0) host_ = add_worker("host", "host");
    for (const Attachment port : program.host_ports)
      add_place(port, fmt::format("host_{}", side_name(port.side)));
    // A name may have a dash, which a scope may not.
    for (const MemoryConfig& memory : program.arch.memories)
      memories_.push_back(add_worker("memory " + memory.name, fmt::format("memory_{}", memories_.size())));
    for (const auto& [port, memory] : floor_.memory_ports)
      add_place(port, fmt::format("memory_{}_{}", memory, side_name(port.side)));
  }
  for (const Position at : tiles) add_place({at, kLocal}, "tile");
  gauges_.add_routers(program, schedule_, limits, last_id_);
  waves_.end_scope();
  waves_.end_declarations();
}

/// Thread numbers are used once in a trace, and are never a process's.
int64_t TraceTracks::add_track(int64_t process, const std::string& name) {
  events_.name_track(process, ++last_id_, name);
  return last_id_;
}

void TraceTracks::add_place(Attachment at, const std::string& kind) {
  const bool is_tile = at.side == kLocal;
  Place& place = places_[at] = {++last_id_};
  events_.name_process(place.process, kind + " " + position_text(at.router));
  if (topology().has_dies() || floor_.mesh.tiles_per_router > 1) {
    // Commas part labels.
    const Position die = topology().die_of(at.router);
    const Position router = floor_.mesh.router_of(at.router);
    events_.label_process(place.process,
                          fmt::format("die {} {},router {} {}", die.x, die.y, router.x, router.y));
  }
  waves_.begin_scope(fmt::format("{}_{}_{}", kind, at.router.x, at.router.y));
  for (size_t track = 0; track < (is_tile ? kTracks : 1); ++track) {
    if (track == kSumsTrack && program_.arch.noc.meshes() == 1) continue;
    if (track == kWriterTrack && !takes_turns(program_)) continue;
    place.tracks.at(track) = add_track(place.process, kSignalNames.at(track)[0]);
    place.signals.at(track) = waves_.declare(kSignalNames.at(track)[0], 1);
    waves_.declare(kSignalNames.at(track)[1], 32);
  }
  place.received_signal = waves_.declare("packets_received", 32);
  if (is_tile) place.blocked_signal = waves_.declare("units_blocked", 32);
  waves_.end_scope();
}

TraceTracks::Worker TraceTracks::add_worker(const std::string& name, const std::string& scope) {
  Worker worker{.process = ++last_id_};
  events_.name_process(worker.process, name);
  worker.track = add_track(worker.process, "working");
  waves_.begin_scope(scope);
  worker.signal = waves_.declare("working", 1);
  worker.load = gauges_.add_share(worker.process, "load");
  waves_.end_scope();
  return worker;
}

void TraceTracks::pass_to(Cycle now, bool ends_frame) {
  meter_.pass_to(now);
  waves_.write_before(std::min(gauges_.pass_to(now, ends_frame), now - now % PowerMeter::kStretchCycles));
}

void TraceTracks::pulse(size_t signal, Range cycles, int64_t value) {
  if (cycles.overlap(cycles_).empty()) return;
  waves_.change(signal, cycles.begin, value);
  waves_.change(signal, cycles.end, -value);
}

void TraceTracks::add_span(const Place& place, Track track, Range cycles, const Label& label) {
  if (cycles.overlap(cycles_).empty()) return;
  events_.add_span(place.process, place.tracks.at(track), cycles.overlap(cycles_), label.quoted, label.detail,
                   label.number);
  pulse(place.signals.at(track), cycles, 1);
  pulse(place.signals.at(track) + 1, cycles, label.value);
}

void TraceTracks::count_die_flits(int64_t flits, Cycle now) { waves_.change(die_flits_signal_, now, flits); }

void TraceTracks::count_packet(const Place& place, Cycle now) {
  waves_.change(place.received_signal, now, 1);
}

/// Units of one tile can be blocked at once, so each has a track.
void TraceTracks::end_block(const Place& place, const Unit& unit, Range cycles, int64_t frame) {
  waves_.change(place.blocked_signal, cycles.end, -1);
  if (cycles.overlap(cycles_).empty()) return;
  const auto [track, is_new] = blocked_tracks_.try_emplace(&unit);
  if (is_new) track->second = add_track(place.process, "blocked " + unit.key.text());
  events_.add_span(place.process, track->second, cycles.overlap(cycles_), "\"blocked\"", "frame", frame);
}

void TraceTracks::begin_stage(int64_t stage, Cycle now) {
  waves_.change(stage_signal_, now, stage - std::exchange(stage_, stage));
}

void TraceTracks::add_stage(int64_t stage, bool is_loading, Range cycles) {
  std::vector<StageTrack>& tracks = stage_tracks_[is_loading];
  auto own = std::ranges::find_if(tracks, [&](const StageTrack& track) { return track.end <= cycles.begin; });
  if (own == tracks.end())
    own = tracks.insert(own, {.track = add_track(kChipProcess, is_loading ? "programming" : "stages")});
  own->end = cycles.end;
  events_.add_span(kChipProcess, own->track, cycles.overlap(cycles_),
                   is_loading ? "\"programming\"" : "\"running\"", "stage", stage);
}

void TraceTracks::end_frame(Cycle now) {
  waves_.change(frames_signal_, now, 1);
  const Range gap = {std::exchange(frame_end_, now), now};
  events_.add_span(kChipProcess, frame_track_, gap.overlap(cycles_),
                   fmt::format("\"until frame {} ends\"", frames_done_), "frame", frames_done_);
  ++frames_done_;
  pass_to(now, true);
}

void TraceTracks::add_host_work(const Node& node, Range cycles, int64_t frame) {
  if (!host_) return;
  events_.add_span(host_->process, host_->track, cycles.overlap(cycles_), json_string(node.name), "frame",
                   frame);
  pulse(host_->signal, cycles, 1);
  gauges_.add_work(host_->load, cycles.size());
}

void TraceTracks::add_memory_work(size_t memory, bool is_write, Range cycles) {
  if (memories_.empty()) return;
  const Worker& own = memories_[memory];
  events_.add_span(own.process, own.track, cycles.overlap(cycles_), is_write ? "\"write\"" : "\"read\"",
                   "memory", static_cast<int64_t>(memory));
  pulse(own.signal, cycles, 1);
  gauges_.add_work(own.load, cycles.size());
}

void TraceTracks::close() {
  meter_.peak_cycle_pj();
  events_.close();
  waves_.close();
}

}  // namespace tilecast
