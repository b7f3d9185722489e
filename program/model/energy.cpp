#include "program/model/energy.hpp"

#include <algorithm>

#include "program/model/work.hpp"

namespace tilecast {

Hardware hardware_of(const Program& program) {
  const std::optional<int64_t> kib = program.arch.tile.buffer_kib;
  return {program.arch, {.mesh = program.mesh, .buffer_kib = kib ? *kib : fullest_tile_kib(program)}};
}

int64_t living_tiles(const Program& program) {
  return program.mesh.routers() - std::ssize(program.arch.mapping.dead_tiles);
}

void EventPricer::spend(std::optional<LayerId> layer, Spent part, Priced item, double events) const {
  const double pj = hardware_.costs[item] * events;
  charge_(layer, part, pj);
  if (part != Spent::kHost) charge_(layer, Spent::kControl, pj * hardware_.costs[Priced::kControlShare]);
}

void EventPricer::reads(std::optional<LayerId> layer, ReadShape shape, int64_t count) const {
  const ReadEvents events = read_events(arch_.tile.array, shape);
  spend(layer, Spent::kArrays, Priced::kCellReadPj, count * events.cell_reads);
  spend(layer, Spent::kDacs, Priced::kDacPj, count * events.row_drives);
  if (is_digital(arch_)) {
    spend(layer, Spent::kAdders, Priced::kAdderPj, count * read_additions(arch_.tile, shape));
  } else {
    spend(layer, Spent::kAdcs, Priced::kAdcPj, count * events.conversions);
  }
}

void EventPricer::windows(const Unit& unit, int64_t count) const {
  if (!unit.matrix) return;
  reads(unit.key.layer, ReadShape::of(*unit.matrix), count);
  // A window is read from the line buffer, and its sums go into their queue and out again.
  const int64_t sums_bytes = ceil_div(unit.channels.size() * arch_.tile.sum_bits, 8);
  spend(unit.key.layer, Spent::kBuffers, Priced::kBufferBytePj,
        count * (ceil_div(unit.matrix->rows() * unit.matrix->input_codes.bits(), 8) + 2 * sums_bytes));
}

void EventPricer::passes(const Unit& unit, int64_t count) const {
  const LayerId layer = unit.key.layer;
  spend(layer, Spent::kVector, Priced::kLanePj, count * unit.channels.size());
  const UnitShape shape = UnitShape::of(unit);
  // The lanes of all the frames that those passes make up.
  const double lanes = static_cast<double>(count * shape.lanes) / std::max(1.0, passes_per_frame(shape));
  double pixels = shape.windows;
  spend(layer, Spent::kVector, Priced::kAddPj,
        lanes * pixels * static_cast<double>(std::ranges::count(unit.ports, PortRole::kSums, &Port::role)));
  for (const Step& step : unit.steps) {
    const double arriving = pixels;
    if (const auto* pool = std::get_if<Pool>(&step))
      pixels = static_cast<double>(pool->outputs.below(pool->window.output_pixels()));
    const LaneOperations each = lane_operations(step);
    spend(layer, Spent::kVector, Priced::kAddPj, lanes * pixels * static_cast<double>(each.adds));
    spend(layer, Spent::kVector, Priced::kMultiplyPj, lanes * pixels * static_cast<double>(each.multiplies));
    spend(layer, Spent::kVector, Priced::kLookupPj, lanes * pixels * static_cast<double>(each.lookups));
    // The flat table's events leave out a pool's rows, which are written once and read for each tap.
    if (each.accesses > 0 && arch_.cost_model == CostModel::kScaled)
      spend(layer, Spent::kBuffers, Priced::kBufferBytePj,
            lanes * (arriving + pixels * static_cast<double>(each.accesses)) *
                static_cast<double>(element_bytes(Element::kInt32)));
  }
}

void EventPricer::reload(const Unit& unit, const Reload::Share& share) const {
  const LayerId layer = unit.key.layer;
  spend(layer, Spent::kWrites, Priced::kCellWritePj, share.cells);
  spend(layer, Spent::kHost, Priced::kHostBytePj, share.bytes);
  spend(layer, Spent::kMesh, Priced::kHopBitPj, share.flit_hops * arch_.noc.link_bits);
  spend(layer, Spent::kMesh, Priced::kEntryBitPj, share.flits * arch_.noc.link_bits);
}

void EventPricer::carry(const Stage& stage, const Dataflow& dataflow, FlowId id,
                        const FlowCounters& counts) const {
  const Flow& flow = stage.flows[id];
  std::optional<LayerId> owner;
  if (flow.source) owner = stage.units[*flow.source].key.layer;
  for (const ReceiverId to : dataflow.flows[id].receivers) {
    const Receiver& receiver = dataflow.receivers[to];
    if (!receiver.unit) continue;
    const LayerId layer = stage.units[*receiver.unit].key.layer;
    owner = owner.value_or(layer);
    const int64_t kept = flow.kept_bytes(inlet_of(stage, receiver));
    // A crossbar's reads are counted by its windows.
    spend(layer, Spent::kBuffers, Priced::kBufferBytePj,
          counts.bytes / flow.pixel_bytes() * kept * (receiver.engine == Engine::kVector ? 2 : 1));
  }
  spend(owner, Spent::kMesh, Priced::kHopBitPj,
        counts.flits * (std::ssize(flow.route) - 1) * arch_.noc.link_bits);
  spend(owner, Spent::kMesh, Priced::kEntryBitPj, counts.flits * arch_.noc.link_bits);
  if (flow.source) {
    spend(owner, Spent::kBuffers, Priced::kBufferBytePj, 2 * counts.bytes);
  } else {
    spend(owner, Spent::kHost, Priced::kHostBytePj, counts.bytes);
  }
  if (dataflow.reaches_host(id)) spend(owner, Spent::kHost, Priced::kHostBytePj, counts.bytes);
}

void EventPricer::pass_time(double us) const {
  const int64_t tiles = living_tiles(program_);
  const int64_t ports = std::ssize(program_.host_ports);
  const auto draw = [&](Spent part, double mw) { charge_(std::nullopt, part, mw * us * 1000); };
  draw(Spent::kIdle,
       hardware_.price(Priced::kTileIdleMw, tiles) + hardware_.price(Priced::kHostIdleMw, ports));
  draw(Spent::kClock, hardware_.price(Priced::kTileClockMw, tiles));
  draw(Spent::kLeakage,
       hardware_.price(Priced::kTileLeakageMw, tiles) + hardware_.price(Priced::kHostLeakageMw, ports));
}

double total_pj(const Program& program, const Hardware& hardware,
                const std::function<void(const EventPricer&)>& events) {
  double total = 0;
  events(EventPricer(program, hardware, [&](std::optional<LayerId>, Spent, double pj) { total += pj; }));
  return total;
}

}  // namespace tilecast
