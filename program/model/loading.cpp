#include "program/model/loading.hpp"

#include <set>

#include "arch/cost/crossbar.hpp"
#include "arch/following.hpp"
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
      if (!unit.matrix || unit.runs_on.is_engine) continue;
      Bank& bank = tile.banks[index];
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

FlowId add_matrix(Loading& loading, const LayerInfo& layer, const Matrix& matrix, UnitId id) {
  const Stream rows{.name = layer.operators.front().name,
                    .pixels = matrix.rows(),
                    .channels = matrix.row_width(),
                    .element = Element::kInt8,
                    .codes = matrix.weight_codes};
  loading.stage.inputs.push_back({{.stream = rows}});
  loading.matrices.push_back(id);
  return loading.stage.flows.add({.kind = FlowKind::kWeights,
                                  .tensor = rows.name,
                                  .host_input = std::ssize(loading.stage.inputs) - 1,
                                  .channels = {0, rows.channels},
                                  .frame_pixels = rows.pixels,
                                  .codes = rows.codes});
}

void route_weights(Stage& stage, const Floor& floor) {
  IdVector<FlowId, std::vector<Position>> tiles(stage.flows.size());
  for (const Unit& unit : stage.units) tiles[unit.ports[0].inlets[0].flow].push_back(unit.position);
  std::vector<FlowId> flows;
  for (const FlowId id : stage.flows.ids()) flows.push_back(id);
  share_ports(stage, flows, tiles, floor.weight_ports);
  for (const FlowId id : flows) {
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

const Tensor& Loading::weights(const Stage& running, size_t input) const {
  const std::optional<Matrix>& matrix = running.units[matrices[input]].matrix;
  if (!matrix) throw std::logic_error("a unit without weights is loaded");
  return matrix->weights;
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
  if (program.stages.size() < 2) return loadings;
  const std::map<Position, TileUse> tiles = tile_uses(program);
  for (size_t index = 0; index < loadings.size(); ++index) {
    Loading& loading = loadings[index];
    const Stage& stage = program.stages[index];
    std::map<std::string, FlowId> flows;
    for (const UnitId id : stage.units.ids()) {
      const Unit& unit = stage.units[id];
      const TileUse& tile = tiles.at(unit.position);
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
      if (is_new) flow->second = add_matrix(loading, program.layers[unit.key.layer], *unit.matrix, id);
      const Flow& rows = loading.stage.flows[flow->second];
      require(rows.frame_pixels == shape.rows && rows.channels.size() == shape.row_width,
              "the replicas of tile {} have different weights", shared.text());
      loading.stage.units.push_back(
          {.key = unit.key,
           .position = unit.position,
           .window = Window::identity(shape.rows),
           .channels = {0, shape.row_width},
           .ports = {{.channels = shape.row_width, .inlets = {{flow->second, {{.count = shape.row_width}}}}}},
           .runs_on = unit.runs_on});
    }
    route_weights(loading.stage, floor);
  }
  return loadings;
}

}  // namespace tilecast
