// Where in the two files each part of the chip is shown, for the whole of a run.
#pragma once

#include <array>

#include "program/model/power_meter.hpp"
#include "report/trace/gauges.hpp"
#include "report/trace/trace.hpp"
#include "report/trace/trace_files.hpp"

namespace tilecast {

/// Each has a wire, and then a number that says for which layer or flow.
enum Track : uint8_t { kSendingTrack, kSumsTrack, kCrossbarTrack, kVectorTrack, kWriterTrack, kTracks };

class TraceTracks {
 public:
  /// A tile, or a port of the host or a memory.
  struct Place {
    int64_t process = 0;
    std::array<size_t, kTracks> signals{};
    std::array<int64_t, kTracks> tracks{};
    size_t received_signal = 0;
    size_t blocked_signal = 0;
  };
  /// `quoted` is a JSON string. `value` goes to the waveform, and `detail` and `number` to the events.
  struct Label {
    const std::string& quoted;
    int64_t value = 0;
    std::string_view detail;
    int64_t number = 0;
  };

  TraceTracks(const Program& program, const TraceLimits& limits, const FileSink& sink);

  void watch_mesh(const MeshProbe& probe) { gauges_.watch(probe); }
  /// It must be told of all events.
  PowerMeter& meter() { return meter_; }
  /// To be called at each event. It writes what can no longer change.
  void pass_to(Cycle now, bool ends_frame = false);

  /// Null if it is not traced.
  const Place* place_at(Attachment at) const { return places_.contains(at) ? &places_.at(at) : nullptr; }
  void add_span(const Place& place, Track track, Range cycles, const Label& label);
  /// A packet that sets out now will put that many flits on links between dies.
  void count_die_flits(int64_t flits, Cycle now);
  const Topology& topology() const { return floor_.topology; }
  void count_packet(const Place& place, Cycle now);
  void begin_block(const Place& place, Cycle start) { waves_.change(place.blocked_signal, start, 1); }
  void end_block(const Place& place, const Unit& unit, Range cycles, int64_t frame);

  /// A row of weights is written somewhere.
  void add_programming(Range cycles) { pulse(programming_signal_, cycles, 1); }
  /// It is the latest to have begun.
  void begin_stage(int64_t stage, Cycle now);
  void add_stage(int64_t stage, bool is_loading, Range cycles);
  void end_frame(Cycle now);
  void add_host_work(const Node& node, Range cycles, int64_t frame);
  void add_memory_work(size_t memory, bool is_write, Range cycles);
  void close();

 private:
  /// One track, with one wire and one gauge.
  struct Worker {
    int64_t process = 0;
    int64_t track = 0;
    size_t signal = 0;
    size_t load = 0;
  };
  /// Spans that overlap need tracks of their own.
  struct StageTrack {
    int64_t track = 0;
    Cycle end = 0;
  };

  int64_t add_track(int64_t process, const std::string& name);
  void add_place(Attachment at, const std::string& kind);
  Worker add_worker(const std::string& name, const std::string& scope);
  void pulse(size_t signal, Range cycles, int64_t value);

  const Program& program_;
  Schedule schedule_;
  const Floor& floor_;
  Range cycles_;
  EventTrace events_;
  Waveform waves_;
  Gauges gauges_;
  PowerMeter meter_;
  double idle_w_;
  int64_t last_id_;
  std::map<Attachment, Place> places_;
  std::optional<Worker> host_;
  std::vector<Worker> memories_;
  std::map<const Unit*, int64_t> blocked_tracks_;
  std::map<bool, std::vector<StageTrack>> stage_tracks_;
  size_t frames_signal_ = 0;
  size_t stage_signal_ = 0;
  size_t programming_signal_ = 0;
  size_t die_flits_signal_ = 0;
  int64_t frame_track_ = 0;
  int64_t stage_ = 0;
  int64_t frames_done_ = 0;
  Cycle frame_end_ = 0;
};

}  // namespace tilecast
