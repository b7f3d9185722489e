#include "report/die_figures.hpp"

#include <set>

namespace tilecast {
namespace {

/// The counts in which one die's hardware differs from the whole chip's.
struct DieParts {
  std::vector<Hardware::Choice> choices;
  std::vector<MemoryCosts> memories;
  int64_t host_ports = 0;
  int64_t die_ports = 0;
  std::set<Position> used;
};

std::map<Position, DieParts> parts_by_die(const Analysis& analysis) {
  const Floor& floor = analysis.schedule.floor;
  std::map<Position, DieParts> dies;
  const auto die_at = [&](Position at) -> DieParts& { return dies[floor.topology.die_of(at)]; };
  for (int32_t place = 0; place < floor.mesh.routers(); ++place) {
    DieParts& die = die_at(floor.mesh.position(place));
    die.choices.resize(floor.living.size(), {.tiles = 0, .living = 0});
    ++die.choices[floor.types[place]].tiles;
    die.choices[floor.types[place]].living += floor.dead[place] ? 0 : 1;
  }
  for (const Attachment port : floor.host_ports) ++die_at(port.router).host_ports;
  std::set<size_t> counted;
  for (const auto& [port, memory] : floor.memory_ports) {
    if (counted.insert(memory).second)
      die_at(port.router).memories.push_back(analysis.hardware.costs_of_memories[memory]);
  }
  for (const auto [router, side] : floor.topology.built_die_links()) {
    for (const Position end : {router, floor.mesh.across(router, side)})
      die_at(end).die_ports += floor.topology.noc().meshes();
  }
  for (const Stage& stage : analysis.program.stages) {
    for (const Unit& unit : stage.units) die_at(unit.position).used.insert(unit.position);
  }
  return dies;
}

}  // namespace

std::vector<DieFigures> die_figures(const Analysis& analysis) {
  const Program& program = analysis.program;
  const Topology& topology = analysis.schedule.floor.topology;
  const std::map<Position, DieParts> parts = parts_by_die(analysis);
  Hardware hardware = analysis.hardware;
  std::vector<DieFigures> dies;
  for (int32_t index = 0; index < topology.dies().routers(); ++index) {
    const Position at = topology.dies().position(index);
    const DieParts& own = parts.at(at);
    hardware.choices = own.choices;
    hardware.costs_of_memories = own.memories;
    hardware.has_host = topology.die_of(program.host_ports.front().router) == at;
    hardware.host_ports = own.host_ports;
    hardware.die_ports = own.die_ports;
    DieFigures& die = dies.emplace_back(DieFigures{
        .at = at, .tiles_used = std::ssize(own.used), .area_mm2 = area_of(program, hardware).total()});
    for (const Hardware::Choice& choice : own.choices) die.tiles += choice.tiles;
    if (analysis.measured == nullptr) continue;
    const double us = static_cast<double>(analysis.measured->steady.interval_cycles) / program.arch.clock_mhz;
    die.power_w = idle_watts(program, hardware) + (us > 0 ? analysis.costs.die_uj[index] / us : 0);
  }
  return dies;
}

double bytes_between_dies(const Analysis& analysis) {
  const Topology& topology = analysis.schedule.floor.topology;
  const auto crossing = [&](const Stage& stage) {
    int64_t bytes = 0;
    for (const Flow& flow : stage.flows) bytes += flow.bytes_per_frame() * topology.crossings(flow.route);
    return static_cast<double>(bytes);
  };
  double bytes = 0;
  for (size_t stage = 0; topology.has_dies() && stage < analysis.program.stages.size(); ++stage)
    bytes += crossing(analysis.program.stages[stage]) +
             crossing(analysis.schedule.loadings[stage].stage) /
                 static_cast<double>(analysis.program.arch.mapping.batch);
  return bytes;
}

std::vector<Position> dead_tiles(const Floor& floor) {
  std::vector<Position> tiles;
  for (int32_t place = 0; place < floor.mesh.routers(); ++place) {
    if (floor.dead[place]) tiles.push_back(floor.mesh.position(place));
  }
  return tiles;
}

std::vector<Attachment> links_in_state(const Topology& topology, LinkState state) {
  std::vector<Attachment> links = topology.links();
  std::erase_if(links, [&](Attachment at) { return topology.state(at) != state; });
  return links;
}

}  // namespace tilecast
