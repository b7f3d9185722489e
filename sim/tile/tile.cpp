#include "sim/tile/tile.hpp"

#include <algorithm>

#include "sim/tile/unit_group.hpp"

namespace tilecast {

Tile::Tile(const Setup& setup) : setup_(setup) {
  setup.alarm.part = this;
  for (int32_t mesh = 0; mesh < setup.program.arch.noc.meshes(); ++mesh) {
    const Position router = {setup.at.x, setup.at.y + mesh * setup.program.mesh.height};
    endpoints_.emplace_back(MeshPort{.at = {router, kLocal}, .mesh = setup.mesh, .alarm = setup.alarm},
                            setup.messages);
  }
}

void Tile::add_writer(TileVisit& visit, const Loading& loading, StageFlows& flows,
                      const std::vector<UnitId>& written) {
  visit.writer =
      std::make_unique<WeightWriter>(loading, flows.simulated(), written, flows.ends_at(endpoints_.front()));
  if (const auto banks = loading.free_banks.find(setup_.at); banks != loading.free_banks.end())
    visit.banks = banks->second;
  visit.fills_buffers = std::ranges::any_of(written, [&](UnitId id) {
    return loading.stage.units[id].runs_on.is_engine || loading.writes[id].is_cache;
  });
}

void Tile::add(TileVisit& visit, StageFlows& flows) {
  std::vector<FlowEnds*> ends;
  for (Endpoint& endpoint : endpoints_) ends.push_back(&flows.ends_at(endpoint));
  if (setup_.stand_in != nullptr) {
    visit.occupant =
        std::make_unique<StandIn>(flows.simulated(), visit.units, ends, setup_.alarm, *setup_.stand_in);
  } else {
    visit.occupant = std::make_unique<UnitGroup>(flows.simulated(), visit.units, ends, setup_.alarm);
  }
  visits_.push_back(&visit);
  if (!visit.writer) return;
  ++loads_;
  setup_.alarm.ring(0);
}

void Tile::allow(TileVisit& visit, Cycle now) {
  visit.may_start = now;
  setup_.alarm.ring(now);
}

void Tile::advance(Cycle now) {
  do {
    if (loads_ > 0) load(now);
  } while (work(now));
}

void Tile::load(Cycle now) {
  for (TileVisit* visit : visits_) {
    WeightWriter* writer = visit->writer.get();
    if (writer == nullptr || writer->cycles().end != kNever) continue;
    if (writer->cycles().begin == kNever) {
      if (visit->fills_buffers && visit != visits_.front()) return;
      Cycle start = std::max(now, visit->fills_buffers ? free_at_ : 0);
      if (used_banks_ < visit->banks) {
        ++used_banks_;
      } else if (visit->banks > 0) {
        if (freed_banks_.empty()) return;
        start = std::max(start, freed_banks_.front());
        freed_banks_.pop_front();
      }
      visit->holds_bank = visit->banks > 0;
      writer->open(start);
    }
    writer->advance(now, writer_free_at_);
    if (writer->cycles().end == kNever) return;
    --loads_;
  }
}

bool Tile::work(Cycle now) {
  if (visits_.empty()) return false;
  TileVisit& visit = *visits_.front();
  if (visit.cycles.begin == kNever) {
    visit.cycles.begin =
        std::max({now, visit.may_start, free_at_, visit.writer ? visit.writer->cycles().end : 0});
    if (visit.cycles.begin == kNever) return false;
    visit.occupant->start(visit.cycles.begin, visit.writer.get());
  }
  visit.occupant->advance(now);
  const Cycle reads_end = visit.holds_bank ? visit.occupant->reads_end(now) : kNever;
  if (reads_end != kNever) {
    visit.holds_bank = false;
    freed_banks_.push_back(reads_end);
  }
  visit.cycles.end = visit.occupant->end(now);
  if (visit.cycles.end == kNever) return reads_end != kNever;
  free_at_ = visit.cycles.end;
  visits_.erase(visits_.begin());
  setup_.host_alarm.ring(now);
  return true;
}

}  // namespace tilecast
