#pragma once

#include "program/model/schedule.hpp"
#include "sim/host/stage_edge.hpp"
#include "sim/simulate.hpp"
#include "sim/stage_replay.hpp"
#include "sim/tile/tile.hpp"

namespace tilecast {

/// What lasts from stage to stage.
struct ChipParts {
  const Program& program;
  const Schedule& schedule;
  const SimulationOptions& options;
  /// Whether several stages take turns.
  bool is_staged = false;
  Messages messages;
  EdgeParts edge;
  std::map<Position, Tile> tiles;
  /// By stage.
  std::map<size_t, std::map<UnitId, Attender>> caches;
};

/// One stage for one batch of frames, with the loading of its weights, which starts at once.
class StageRun {
 public:
  /// `number` counts the runs before it.
  StageRun(ChipParts& parts, size_t stage, Range frames, int64_t number, Cycle now);
  StageRun(const StageRun&) = delete;

  size_t stage() const { return stage_; }
  Range frames() const { return frames_; }
  StageEdge& edge() { return edge_; }
  bool is_open() const { return is_open_; }
  /// Lets its tiles start as they come free.
  void open(Cycle now);
  /// Call when outputs have been collected.
  void note_frames(Cycle now);
  bool is_over() const;
  /// Whether its observer is the run's own, which then needs no other news of frames.
  bool is_followed() const { return follower_ != nullptr; }

  /// Those of its units and flows, so far.
  void add_counters(Counters& counters) const;
  /// Once one of several stages is over. It also tells the observers.
  StageResult finish();

 private:
  std::unique_ptr<Observer> follow(bool is_loading) const;
  Observer* work_observer();
  StageFlows flows_of(bool is_loading, int64_t turn, Observer* observer);
  void add_visits();

  ChipParts& parts_;
  size_t stage_;
  Range frames_;
  /// Only where caches grow.
  std::optional<Loading> own_loading_;
  const Loading& loading_;
  std::unique_ptr<Observer> follower_;
  std::unique_ptr<Observer> load_follower_;
  StageReplay replay_;
  StageFlows weights_;
  StageFlows flows_;
  StageEdge weights_edge_;
  StageEdge edge_;
  std::map<Position, TileVisit> visits_;
  bool is_open_ = false;
  Cycle opened_at_ = 0;
  int64_t frames_done_ = 0;
  Cycle frame_end_ = 0;
};

}  // namespace tilecast
