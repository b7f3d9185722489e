#include "program/model/energy.hpp"

#include <algorithm>

#include "arch/topology/floor.hpp"
#include "program/model/attention_work.hpp"
#include "program/model/work.hpp"

namespace tilecast {

Hardware hardware_of(const Program& program) {
  const Arch& arch = program.arch;
  const Floor floor = floor_of(arch, program.mesh);
  std::vector<Hardware::Choice> choices(arch.type_count());
  for (int32_t type = 0; type < arch.type_count(); ++type) {
    const std::optional<int64_t> kib = arch.tile_of(type).buffer_kib;
    choices[type] = {.buffer_kib = kib ? *kib : fullest_tile_kib(program, type),
                     .tiles = std::ranges::count(floor.types, type),
                     .living = floor.living[type]};
  }
  Hardware hardware(arch, program.mesh, choices);

  hardware.die_ports = 2 * std::ssize(floor.topology.built_die_links()) * arch.noc.meshes();
  return hardware;
}

void EventPricer::spend(Payer payer, Spent part, Priced item, double events) const {
  const double pj = payer.tile.costs[item] * events;
  charge_(payer.owner, part, pj);
  if (part != Spent::kHost && part != Spent::kDieLinks)
    charge_(payer.owner, Spent::kControl, pj * payer.tile.costs[Priced::kControlShare]);
}

void EventPricer::reads(Payer payer, ReadShape shape, int64_t count) const {
  if (shape.is_on_engine) return spend(payer, Spent::kEngines, Priced::kMacPj, count * shape.weights());
  const TileView view(arch_, payer.tile.type);
  const ReadEvents events = read_events(view.tile.array, shape);
  spend(payer, Spent::kArrays, Priced::kCellReadPj, count * events.cell_reads);
  spend(payer, Spent::kDacs, Priced::kDacPj, count * events.row_drives);
  if (is_digital(view)) {
    spend(payer, Spent::kAdders, Priced::kAdderPj, count * read_additions(view.tile, shape));
  } else {
    spend(payer, Spent::kAdcs, Priced::kAdcPj, count * events.conversions);
  }
}

// Each is priced as the mean one.
void EventPricer::queries(const Unit& unit, const Attention& attention, int64_t count) const {
  const Payer payer = payer_of(unit);
  const TileView view(arch_, unit.runs_on.type);
  const bool is_engine = unit.runs_on.is_engine;
  const int64_t seen = ceil_div(attention.all_keys_seen(), attention.queries);
  const int64_t widths = attention.key_width + attention.value_width;
  for (const auto& [rows, columns] :
       {std::pair(attention.key_width, seen), std::pair(seen, attention.value_width)})
    reads(payer, {.rows = rows, .columns = columns, .row_width = columns, .is_on_engine = is_engine},
          count * attention.heads);
  const double fresh =
      static_cast<double>(count * attention.new_keys()) / static_cast<double>(attention.queries);
  // An engine reads the codes from its buffers for each query, and a crossbar for each time that it writes
  // them.
  const double fetched =
      static_cast<double>(widths) * (is_engine || AttentionWork(attention, view, is_engine).is_rewritten()
                                         ? static_cast<double>(count * seen)
                                         : fresh);
  const auto scores = static_cast<double>(count * attention.heads * seen);
  constexpr double kScoreBytes = 4 * 4;
  spend(payer, Spent::kBuffers, Priced::kBufferBytePj, fetched + scores * kScoreBytes);
  if (!is_engine)
    spend(payer, Spent::kWrites, Priced::kCellWritePj,
          fetched * static_cast<double>(cells_per_weight(view.tile.array)));
  const auto step = [&](RealKind kind, double lanes) {
    const RealStep real{.kind = kind};
    const LaneOperations each = lane_operations(real);
    spend(payer, Spent::kVector, Priced::kLanePj, lanes * static_cast<double>(extra_passes(real).per_window));
    spend(payer, Spent::kVector, Priced::kAddPj, lanes * static_cast<double>(each.adds));
    spend(payer, Spent::kVector, Priced::kMultiplyPj, lanes * static_cast<double>(each.multiplies));
    spend(payer, Spent::kVector, Priced::kLookupPj, lanes * static_cast<double>(each.lookups));
  };
  step(RealKind::kSoftmax, scores);
  step(RealKind::kRoundToken, scores + fresh * static_cast<double>(widths) +
                                  static_cast<double>(count * attention.heads * attention.key_width));
}

void EventPricer::windows(const Unit& unit, int64_t count) const {
  if (unit.attention) queries(unit, *unit.attention, count);
  if (!unit.matrix) return;
  const TileConfig& tile = arch_.tile_of(unit.runs_on.type);
  const ReadShape shape = ReadShape::of(*unit.matrix, unit.runs_on.is_engine);
  reads(payer_of(unit), shape, count);
  // A window is read from the line buffer, and its sums go into their queue and out again. So are an engine's
  // weights, unless they all fit in its registers.
  const int64_t sums_bytes = ceil_div(unit.channels.size() * tile.sum_bits, 8);
  const int64_t weight_bytes =
      shape.is_on_engine && shape.weights() > tile.matrix_macs ? shape.stored_bytes() : 0;
  spend(payer_of(unit), Spent::kBuffers, Priced::kBufferBytePj,
        count * (ceil_div(shape.rows * shape.input_bits, 8) + 2 * sums_bytes + weight_bytes));
}

void EventPricer::passes(const Unit& unit, int64_t count) const {
  const Payer payer = payer_of(unit);
  spend(payer, Spent::kVector, Priced::kLanePj, count * unit.channels.size());
  const UnitShape shape = UnitShape::of(unit);
  // The lanes of all the frames that those passes make up.
  const double lanes = static_cast<double>(count * shape.lanes) / std::max(1.0, passes_per_frame(shape));
  double pixels = shape.windows;
  spend(payer, Spent::kVector, Priced::kAddPj,
        lanes * pixels * static_cast<double>(std::ranges::count(unit.ports, PortRole::kSums, &Port::role)));
  for (const Step& step : unit.steps) {
    const double arriving = pixels;
    if (const auto* pool = std::get_if<Pool>(&step))
      pixels = static_cast<double>(pool->outputs.below(pool->window.output_pixels()));
    const LaneOperations each = lane_operations(step);
    spend(payer, Spent::kVector, Priced::kAddPj, lanes * pixels * static_cast<double>(each.adds));
    spend(payer, Spent::kVector, Priced::kMultiplyPj, lanes * pixels * static_cast<double>(each.multiplies));
    spend(payer, Spent::kVector, Priced::kLookupPj, lanes * pixels * static_cast<double>(each.lookups));
    // The flat table's events leave out a pool's rows, which are written once and read for each tap.
    if (each.accesses > 0 && arch_.cost_model == CostModel::kScaled)
      spend(payer, Spent::kBuffers, Priced::kBufferBytePj,
            lanes * (arriving + pixels * static_cast<double>(each.accesses)) *
                static_cast<double>(element_bytes(Element::kInt32)));
  }
}

void EventPricer::rows(const Loading& loading, UnitId unit, int64_t count) const {
  const Unit& writer = loading.stage.units[unit];
  spend(payer_of(writer), Spent::kWrites, Priced::kCellWritePj, count * loading.writes[unit].row_cells);
  if (writer.runs_on.is_engine)
    spend(payer_of(writer), Spent::kBuffers, Priced::kBufferBytePj,
          count * loading.stage.flows[writer.ports[0].inlets[0].flow].pixel_bytes());
}

void EventPricer::host_work(int64_t operations) const {
  spend({hardware_.host(), {.at = program_.host_ports.front().router}}, Spent::kHost, Priced::kHostOpPj,
        operations);
}

void EventPricer::cross_mesh(const Route& route, std::optional<LayerId> layer, int64_t bits,
                             const Topology& topology) const {
  const auto at = [&](Position router) { return Payer{hardware_.mesh(), {layer, router}}; };
  const Payer first = at(route.front().router);
  spend(first, Spent::kMesh, Priced::kEntryBitPj, bits);
  if (!topology.has_dies())
    return spend(first, Spent::kMesh, Priced::kHopBitPj, bits * (std::ssize(route) - 1));
  for_each_exit(route, [&](Position router, Side side) {
    if (topology.mesh().has_link(router, side)) spend(at(router), Spent::kMesh, Priced::kHopBitPj, bits);
    if (topology.joins_dies({router, side})) spend(at(router), Spent::kDieLinks, Priced::kDieBitPj, bits);
  });
}

void EventPricer::carry(const Stage& stage, const Dataflow& dataflow, const Extents& extents, FlowId id,
                        const FlowCounters& counts, const Topology& topology) const {
  const Flow& flow = stage.flows[id];
  std::optional<LayerId> owner;
  if (flow.source) owner = stage.units[*flow.source].key.layer;
  for (const ReceiverId to : dataflow.flows[id].receivers) {
    const Receiver& receiver = dataflow.receivers[to];
    if (!receiver.unit) continue;
    const LayerId layer = stage.units[*receiver.unit].key.layer;
    owner = owner.value_or(layer);
    if (flow.kind == FlowKind::kWeights) continue;
    const int64_t kept = flow.kept_bytes(inlet_of(stage, receiver));
    // A crossbar's reads are counted by its windows.
    spend(payer_of(stage.units[*receiver.unit]), Spent::kBuffers, Priced::kBufferBytePj,
          counts.bytes / flow.pixel_bytes() * kept * (receiver.engine == Engine::kVector ? 2 : 1));
  }
  cross_mesh(flow.route, owner, counts.flits * arch_.noc.link_bits, topology);
  const Owner edge = {owner, flow.host_port.router};
  if (flow.source)
    spend(payer_of(stage.units[*flow.source]), Spent::kBuffers, Priced::kBufferBytePj, 2 * counts.bytes);
  if (const std::optional<Extent>& extent = extents[id]) {
    const double pixels = static_cast<double>(counts.bytes) / static_cast<double>(flow.pixel_bytes());
    return charge_(edge, Spent::kMemories,
                   pixels * extent->moved_bytes * hardware_.costs_of_memories[extent->memory].byte_pj);
  }
  if (!flow.source) spend({hardware_.host(), edge}, Spent::kHost, Priced::kHostBytePj, counts.bytes);
  if (dataflow.reaches_host(id))
    spend({hardware_.host(), edge}, Spent::kHost, Priced::kHostBytePj, counts.bytes);
}

void EventPricer::pass_time(double us) const {
  const auto draw = [&](Spent part, double mw) { charge_({}, part, mw * us * 1000); };
  for (const TileHardware& type : hardware_.types) {
    const int64_t tiles = hardware_.choices[type.type].living;
    const int64_t ports = type.type == 0 ? hardware_.host_ports : 0;
    draw(Spent::kIdle, type.price(Priced::kTileIdleMw, tiles) + type.price(Priced::kHostIdleMw, ports));
    draw(Spent::kClock, type.price(Priced::kTileClockMw, tiles));
    draw(Spent::kLeakage,
         type.price(Priced::kTileLeakageMw, tiles) + type.price(Priced::kHostLeakageMw, ports));
  }
  draw(Spent::kLeakage, hardware_.host().price(Priced::kDiePortMw, hardware_.die_ports));
  for (const MemoryCosts& memory : hardware_.costs_of_memories) draw(Spent::kLeakage, memory.leakage_mw);
}

double total_pj(const Program& program, const Hardware& hardware,
                const std::function<void(const EventPricer&)>& events) {
  double total = 0;
  events(EventPricer(program, hardware, [&](Owner, Spent, double pj) { total += pj; }));
  return total;
}

}  // namespace tilecast
