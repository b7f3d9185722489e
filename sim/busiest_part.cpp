#include "sim/busiest_part.hpp"

#include <map>

#include "arch/topology/floor.hpp"
#include "program/model/host_steps.hpp"
#include "program/model/loads.hpp"
#include "sim/bottleneck.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

std::string host_port_text(const Program& program, Attachment at) {
  if (program.host_ports.size() == 1) return "the host port";
  return fmt::format("the host port {} of {}", side_name(at.side), position_text(at.router));
}

std::string attached_text(const Program& program, const Stage& stage, Attachment at) {
  for (const Unit& unit : stage.units) {
    if (at == Attachment{unit.position, kLocal}) return unit_text(unit);
  }
  if (std::ranges::count(program.host_ports, at) > 0) return host_port_text(program, at);
  return fmt::format("the memory port {} of {}", side_name(at.side), position_text(at.router));
}

}  // namespace

void BusiestPart::offer_stage(const Stage& stage) {
  const std::map<Position, UnitWork> tiles = tile_loads(stage, program_.arch);
  for (const Unit& unit : stage.units) {
    const UnitWork& tile = tiles.at(unit.position);
    const Culprit::Part multiplier =
        unit.runs_on.is_engine ? Culprit::Part::kEngine : Culprit::Part::kCrossbar;
    offer({.part = tile.crossbar_cycles >= tile.vector_cycles ? multiplier : Culprit::Part::kVector,
           .stage = stage_,
           .at = {unit.position},
           .number = unit.runs_on.type},
          static_cast<double>(tile.busy_cycles()), [&] {
            const int64_t others = std::ranges::count(stage.units, unit.position, &Unit::position) - 1;
            return fmt::format(
                "the {} of {}, which runs '{}'{}",
                tile.crossbar_cycles >= tile.vector_cycles ? multiplier_name(unit) : "vector unit",
                unit_text(unit), program_.layers[unit.key.layer].operators.front().name,
                others > 0 ? fmt::format(" and {} more", others) : "");
          });
  }
  for (const auto& port : host_loads(stage, program_.arch)) {
    const HostLoad& load = port.second;
    offer({.part = Culprit::Part::kHostPort, .stage = stage_, .at = port.first},
          std::max(load.sending, load.receiving), [&] {
            return host_port_text(program_, port.first) +
                   (load.sending >= load.receiving ? ", sending" : ", receiving");
          });
  }
}

void BusiestPart::offer_links(const Stage& stage, const Topology& topology) {
  const auto frames = static_cast<double>(counters_.frames);
  const PortFlits& flits = counters_.flits;
  for (int32_t port = 0; port < std::ssize(flits.out); ++port) {
    const Attachment at = attachment_at(program_.mesh, port);
    const Culprit culprit{.part = Culprit::Part::kLink,
                          .stage = stage_,
                          .at = at,
                          .number = port / (program_.mesh.routers() * kSides)};
    const std::string link = culprit.number == 0 ? "the link" : "the merge link";
    offer(culprit, static_cast<double>(flits.injected[port]) / frames,
          [&] { return link + " out of " + attached_text(program_, stage, at); });
    offer(culprit, static_cast<double>(flits.out[port] * topology.link(at).flit_cycles) / frames, [&] {
      if (!program_.mesh.has_link(at.router, at.side))
        return link + " into " + attached_text(program_, stage, at);
      return fmt::format("{}{} from {} to {}", link, topology.joins_dies(at) ? " between dies" : "",
                         position_text(at.router), position_text(program_.mesh.across(at.router, at.side)));
    });
  }
}

void BusiestPart::offer_host_work() {
  offer({.part = Culprit::Part::kHostWork, .at = program_.host_ports.front()},
        static_cast<double>(host_cycles(program_)), [&] {
          const Graph& host = program_.host;
          const auto most = std::ranges::max_element(
              host.nodes, {}, [&](const Node& node) { return host_operations(host, node); });
          return fmt::format("the host's operators, most of all '{}'", most->name);
        });
}

Bottleneck find_bottleneck(const Program& program, const Stage& stage, const Counters& counters) {
  BusiestPart busiest(program, counters);
  busiest.offer_stage(stage);
  busiest.offer_links(stage, floor_of(program.arch, program.mesh).topology);
  if (!takes_turns(program)) busiest.offer_host_work();
  return busiest.best();
}

}  // namespace tilecast
