#include "program/model/loading.hpp"

#include <set>

#include "arch/cost/crossbar.hpp"
#include "arch/following.hpp"
#include "program/model/attention_work.hpp"
#include "program/model/loads.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// What one stage puts in one tile's crossbar.
struct Bank {
  int64_t bytes = 0;
  /// Of the crossbar, and of its units end to end. Units that lie side by side are written together.
  int64_t rows = 0;
  int64_t unit_rows = 0;
  bool is_resident = false;
};

struct TileUse {
  std::set<size_t> stages;
  std::map<size_t, Bank> banks;
  int64_t free_banks = 0;
};

std::map<Position, TileUse> tile_uses(const Program& program) {
  std::map<Position, TileUse> tiles;
  for (size_t index = 0; index < program.stages.size(); ++index) {
    for (const Unit& unit : program.stages[index].units) {
      TileUse& tile = tiles[unit.position];
      tile.stages.insert(index);
      tile.free_banks = program.arch.tile_of(unit.runs_on.type).weight_banks;
      if (!unit.multiplies() || unit.runs_on.is_engine) continue;
      Bank& bank = tile.banks[index];
      if (!unit.matrix) continue;
      bank.bytes += ReadShape::of(*unit.matrix).stored_bytes();
      bank.rows = std::max(bank.rows, unit.corner.y + unit.matrix->rows() * unit.copies);
      bank.unit_rows += unit.matrix->rows() * unit.copies;
    }
  }
  for (auto& [at, tile] : tiles) {
    std::vector<Bank*> largest;
    for (auto& [stage, bank] : tile.banks) largest.push_back(&bank);
    std::ranges::stable_sort(largest, std::greater<>(), &Bank::bytes);
    const int64_t resident = std::ssize(largest) <= tile.free_banks
                                 ? std::ssize(largest)
                                 : std::max<int64_t>(0, tile.free_banks - 2);
    for (int64_t index = 0; index < resident; ++index) largest[index]->is_resident = true;
    tile.free_banks -= resident;
  }
  return tiles;
}

FlowId add_rows(Loading& loading, const Stream& rows, UnitId id) {
  loading.stage.inputs.push_back({{.stream = rows}});
  loading.matrices.push_back(id);
  return loading.stage.flows.add({.kind = FlowKind::kWeights,
                                  .tensor = rows.name,
                                  .host_input = std::ssize(loading.stage.inputs) - 1,
                                  .channels = {0, rows.channels},
                                  .frame_pixels = rows.pixels,
                                  .codes = rows.codes});
}

void add_writer(Loading& loading, const Unit& unit, FlowId id) {
  const Flow& rows = loading.stage.flows[id];
  const int64_t width = rows.channels.size();
  loading.stage.units.push_back({.key = unit.key,
                                 .position = unit.position,
                                 .window = Window::identity(rows.frame_pixels),
                                 .channels = rows.channels,
                                 .ports = {{.channels = width, .inlets = {{id, {{.count = width}}}}}},
                                 .runs_on = unit.runs_on});
}

void add_cache(Loading& loading, const Program& program, const Unit& unit, const Attention& attention,
               UnitId id) {
  const TileView view(program.arch, unit.runs_on.type);
  Loading::Write& write = loading.writes.emplace_back(Loading::Write{.unit = id, .is_cache = true});
  if (!unit.runs_on.is_engine && !AttentionWork(attention, view, false).is_rewritten()) {
    write.row_cycles = 2 * static_cast<double>(write_cycles(view));
    write.row_cells = (attention.key_width + attention.value_width) * cells_per_weight(view.tile.array);
  }
  const Stream rows{
      .name = program.layers[unit.key.layer].operators.front().name + "/cache",
      .pixels = cache_rows(attention, {attention.keys - 1, attention.keys - 1 + program.arch.mapping.batch}),
      .channels = attention.token_bytes()};
  add_writer(loading, unit, add_rows(loading, rows, id));
}

void route_weights(Loading& loading, const Stage& running, const Floor& floor) {
  Stage& stage = loading.stage;
  IdVector<FlowId, std::vector<Position>> tiles(stage.flows.size());
  for (const Unit& unit : stage.units) tiles[unit.ports[0].inlets[0].flow].push_back(unit.position);
  std::array<std::vector<FlowId>, 2> flows;
  for (const FlowId id : stage.flows.ids())
    flows.at(loading.is_cache(running, id.value) ? 1 : 0).push_back(id);
  share_ports(stage, flows[0], tiles, floor.weight_ports);
  share_ports(stage, flows[1], tiles, floor.cache_ports);
  for (const FlowId id : stage.flows.ids()) {
    std::set<Attachment> ends;
    for (const Position at : tiles[id]) ends.insert({at, kLocal});
    stage.flows[id].route =
        floor.topology.route(stage.flows[id].host_port.router, {ends.begin(), ends.end()});
  }
  for (Unit& unit : stage.units) {
    Inlet& inlet = unit.ports[0].inlets[0];
    const Flow& flow = stage.flows[inlet.flow];
    inlet.capacity_pixels =
        1 + ceil_div(bytes_in_flight(floor.topology,
                                     floor.topology.shortest_way(flow.host_port.router, unit.position)),
                     flow.pixel_bytes());
  }
}

}  // namespace

Tensor Loading::weights(const Stage& running, size_t input) const {
  const std::optional<Matrix>& matrix = running.units[matrices[input]].matrix;
  return matrix ? matrix->weights : stage.inputs[input].tensor.stream.make_tensor();
}

Loading Loading::for_tokens(const Stage& running, Range frames) const {
  Loading now = *this;
  for (const UnitId id : writes.ids()) {
    const std::optional<Attention>& attention = running.units[writes[id].unit].attention;
    if (!attention) continue;
    Unit& writer = now.stage.units[id];
    Flow& flow = now.stage.flows[writer.ports[0].inlets[0].flow];
    now.stage.inputs[flow.host_input].tensor.stream.pixels = flow.frame_pixels =
        cache_rows(*attention, frames);
    writer.window = Window::identity(flow.frame_pixels);
  }
  return now;
}

int64_t Loading::bytes() const {
  int64_t sum = 0;
  for (const Flow& flow : stage.flows) sum += flow.bytes_per_frame();
  return sum;
}

double Loading::write_cycles() const {
  std::map<Position, double> tiles;
  double most = 0;
  for (const UnitId id : stage.units.ids()) {
    const Unit& unit = stage.units[id];
    most = std::max(most, tiles[unit.position] +=
                          writes[id].row_cycles * static_cast<double>(unit.window.output_pixels()));
  }
  return most;
}

std::vector<Loading> plan_loadings(const Program& program, const Floor& floor) {
  std::vector<Loading> loadings(program.stages.size());
  if (!takes_turns(program)) return loadings;
  const std::map<Position, TileUse> tiles = tile_uses(program);
  for (size_t index = 0; index < loadings.size(); ++index) {
    Loading& loading = loadings[index];
    const Stage& stage = program.stages[index];
    std::map<std::string, FlowId> flows;
    for (const UnitId id : stage.units.ids()) {
      const Unit& unit = stage.units[id];
      const TileUse& tile = tiles.at(unit.position);
      if (unit.attention && unit.attention->is_cached())
        add_cache(loading, program, unit, *unit.attention, id);
      // Keys and values take a bank, as weights do.
      if (unit.attention && !unit.runs_on.is_engine && !tile.banks.at(index).is_resident)
        loading.free_banks[unit.position] = tile.free_banks;
      if (!unit.matrix ||
          (unit.runs_on.is_engine ? tile.stages.size() == 1 : tile.banks.at(index).is_resident))
        continue;
      const ReadShape shape = ReadShape::of(*unit.matrix);
      Loading::Write& write = loading.writes.emplace_back(Loading::Write{id});
      if (!unit.runs_on.is_engine) {
        const TileView view(program.arch, unit.runs_on.type);
        const Bank& bank = tile.banks.at(index);
        write.row_cycles = static_cast<double>(write_cycles(view) * unit.copies * bank.rows) /
                           static_cast<double>(bank.unit_rows);
        // The zeros between groups and between copies are written too.
        write.row_cells =
            shape.columns * unit.copies * unit.copies * cells_per_weight(view.tile.array, shape.weight_bits);
        loading.free_banks[unit.position] = tile.free_banks;
      }
      TileKey shared = unit.key;
      shared.replica = 0;
      const auto [flow, is_new] = flows.try_emplace(shared.text());
      if (is_new)
        flow->second = add_rows(loading,
                                {.name = program.layers[unit.key.layer].operators.front().name,
                                 .pixels = shape.rows,
                                 .channels = shape.row_width,
                                 .codes = unit.matrix->weight_codes},
                                id);
      const Flow& rows = loading.stage.flows[flow->second];
      require(rows.frame_pixels == shape.rows && rows.channels.size() == shape.row_width,
              "the replicas of tile {} have different weights", shared.text());
      add_writer(loading, unit, flow->second);
    }
    route_weights(loading, stage, floor);
  }
  return loadings;
}

}  // namespace tilecast
