#pragma once

#include <deque>

#include "sim/interface/stage_flows.hpp"
#include "sim/tile/stand_in.hpp"

namespace tilecast {

/// One stage's stay on one tile, for one batch.
struct TileVisit {
  std::vector<UnitId> units;
  std::unique_ptr<Occupant> occupant;
  /// Null if its weights are resident.
  std::unique_ptr<WeightWriter> writer;
  /// If its crossbar is written, the banks that loads take turns over.
  int64_t banks = 0;
  /// An engine's weights go into the tile's buffers, so they wait until those are empty.
  bool fills_buffers = false;
  bool holds_bank = false;
  /// Each is kNever until it is known.
  Cycle may_start = kNever;
  Range cycles = {kNever, kNever};
};

/// A tile works for one stage at a time, in their order. It is loaded for later ones as banks come free.
class Tile final : public Part {
 public:
  struct Setup {
    const Program& program;
    Position at;
    MeshAccess& mesh;
    Messages& messages;
    PartAlarm& alarm;
    /// Rung as each visit is over.
    Alarm& host_alarm;
    /// Null unless someone else's model does its work.
    StandInSlot* stand_in = nullptr;
  };
  explicit Tile(const Setup& setup);
  Tile(const Tile&) = delete;

  /// `written` are the loading's units that are here. Call it before `add`.
  void add_writer(TileVisit& visit, const Loading& loading, StageFlows& flows,
                  const std::vector<UnitId>& written);
  void add(TileVisit& visit, StageFlows& flows);
  void allow(TileVisit& visit, Cycle now);
  void advance(Cycle now) override;

 private:
  void load(Cycle now);
  /// True if it has freed a bank or the whole tile.
  bool work(Cycle now);

  boost::container::small_vector<TileVisit*, 2> visits_;
  /// Those of them whose weights are not all written.
  int64_t loads_ = 0;
  Setup setup_;
  /// One for each mesh.
  std::deque<Endpoint> endpoints_;
  /// When the last visit ended.
  Cycle free_at_ = 0;
  double writer_free_at_ = 0;
  int64_t used_banks_ = 0;
  /// When each used bank was freed, if it has been.
  std::deque<Cycle> freed_banks_;
};

}  // namespace tilecast
