#include "sim/bottleneck.hpp"

#include <map>

#include "program/model/loads.hpp"
#include "sim/advice.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

class BusiestPart {
 public:
  explicit BusiestPart(double interval_cycles) : interval_cycles_(interval_cycles) {}

  /// The first part that is offered wins a tie.
  template <class Name>
  void offer(BottleneckKind kind, std::string_view advice, double cycles_per_frame, const Name& name) {
    if (cycles_per_frame > best_.cycles_per_frame)
      best_ = {kind, name(), std::min(1.0, cycles_per_frame / interval_cycles_), cycles_per_frame, advice};
  }
  const Bottleneck& best() const { return best_; }

 private:
  double interval_cycles_;
  Bottleneck best_;
};

void offer_tiles(const Program& program, const Stage& stage, BusiestPart& busiest) {
  const std::map<Position, UnitWork> tiles = tile_loads(stage, program.arch);
  for (const UnitId id : stage.units.ids()) {
    const Unit& unit = stage.units[id];
    const UnitWork& tile = tiles.at(unit.position);
    busiest.offer(BottleneckKind::kTile, tile_advice(tile, unit.runs_on, program.arch),
                  static_cast<double>(tile.busy_cycles()), [&] {
                    const int64_t others =
                        std::ranges::count(stage.units, unit.position, &Unit::position) - 1;
                    return fmt::format(
                        "the {} of {}, which runs '{}'{}",
                        tile.crossbar_cycles >= tile.vector_cycles ? multiplier_name(unit) : "vector unit",
                        unit_text(unit), program.layers[unit.key.layer].operators.front().name,
                        others > 0 ? fmt::format(" and {} more", others) : "");
                  });
  }
}

std::string host_port_text(const Program& program, Attachment at) {
  if (program.host_ports.size() == 1) return "the host port";
  return fmt::format("the host port {} of {}", side_name(at.side), position_text(at.router));
}

void offer_host(const Program& program, const Stage& stage, BusiestPart& busiest) {
  for (const auto& port : host_loads(stage, program.arch.host)) {
    const HostLoad& load = port.second;
    busiest.offer(BottleneckKind::kHost, kHostAdvice, std::max(load.sending, load.receiving), [&] {
      return host_port_text(program, port.first) +
             (load.sending >= load.receiving ? ", sending" : ", receiving");
    });
  }
}

std::string attached_text(const Program& program, const Stage& stage, Attachment at) {
  for (const Unit& unit : stage.units) {
    if (at == Attachment{unit.position, kLocal}) return unit_text(unit);
  }
  return host_port_text(program, at);
}

}  // namespace

Bottleneck find_bottleneck(const Program& program, const Stage& stage, const Counters& counters) {
  const auto frames = static_cast<double>(counters.frames);
  BusiestPart busiest(static_cast<double>(counters.cycles) / frames);
  offer_tiles(program, stage, busiest);
  offer_host(program, stage, busiest);
  for (int32_t port = 0; port < std::ssize(counters.flits.out); ++port) {
    const Attachment at = attachment_at(program.mesh, port);
    const std::string link = port < program.mesh.routers() * kSides ? "the link" : "the merge link";
    const auto injected = static_cast<double>(counters.flits.injected[port]);
    const std::string_view advice = link_advice(program, at);
    busiest.offer(BottleneckKind::kLink, advice, injected / frames,
                  [&] { return link + " out of " + attached_text(program, stage, at); });
    busiest.offer(BottleneckKind::kLink, advice, static_cast<double>(counters.flits.out[port]) / frames, [&] {
      if (!program.mesh.has_link(at.router, at.side))
        return link + " into " + attached_text(program, stage, at);
      return fmt::format("{} from {} to {}", link, position_text(at.router),
                         position_text(beside(at.router, at.side)));
    });
  }
  return busiest.best();
}

}  // namespace tilecast
