#include "program/counters.hpp"

#include <map>

#include "ir/error.hpp"
#include "program/dataflow.hpp"

namespace tilecast {
namespace {

class Busiest {
 public:
  explicit Busiest(double interval_cycles) : interval_cycles_(interval_cycles) {}

  /// The first part that is offered wins a tie.
  template <class Name>
  void offer(BottleneckKind kind, double cycles_per_frame, const Name& name) {
    if (cycles_per_frame > best_.cycles_per_frame)
      best_ = {kind, name(), std::min(1.0, cycles_per_frame / interval_cycles_), cycles_per_frame};
  }
  const Bottleneck& best() const { return best_; }

 private:
  double interval_cycles_;
  Bottleneck best_;
};

void offer_tiles(const Program& program, Busiest& busiest) {
  const Stage& stage = program.stages.front();
  const Dataflow dataflow(stage);
  std::map<Position, UnitWork> tiles;
  for (const UnitId id : stage.units.ids()) {
    const Unit& unit = stage.units[id];
    const UnitWork work = work_per_frame(unit, dataflow.units[id], program.arch.tile);
    UnitWork& tile = tiles[unit.position];
    tile.crossbar_cycles += work.crossbar_cycles;
    tile.vector_cycles += work.vector_cycles;
    busiest.offer(BottleneckKind::kTile, static_cast<double>(tile.busy_cycles()), [&] {
      return fmt::format("the {} of {}, which runs '{}'",
                         tile.crossbar_cycles >= tile.vector_cycles ? "crossbar" : "vector unit",
                         unit_text(unit), program.layers[unit.key.layer].operators.front().name);
    });
  }
}

void offer_host(const Program& program, Busiest& busiest) {
  double in = 0;
  double out = 0;
  for (const Flow& flow : program.stages.front().flows) {
    if (flow.kind == FlowKind::kInput) in += static_cast<double>(flow.bytes_per_frame());
    if (flow.kind == FlowKind::kOutput) out += static_cast<double>(flow.bytes_per_frame());
  }
  busiest.offer(BottleneckKind::kHost, std::max(in, out) / program.arch.host.bytes_per_cycle, [&] {
    return std::string(in >= out ? "the host port, sending" : "the host port, receiving");
  });
}

std::string attached_text(const Program& program, Attachment at) {
  for (const Unit& unit : program.stages.front().units) {
    if (at == Attachment{unit.position, kLocal}) return unit_text(unit);
  }
  return "the host";
}

}  // namespace

int64_t PortFlits::hops(MeshSize mesh) const {
  int64_t count = 0;
  for (int32_t port = 0; port < std::ssize(out); ++port) {
    if (mesh.has_link(mesh.position(port / kSides), static_cast<Side>(port % kSides))) count += out[port];
  }
  return count;
}

Bottleneck find_bottleneck(const Program& program, const Counters& before, const Counters& after) {
  const auto frames = static_cast<double>(after.frames - before.frames);
  Busiest busiest(static_cast<double>(after.cycles - before.cycles) / frames);
  offer_tiles(program, busiest);
  offer_host(program, busiest);
  for (int32_t port = 0; port < std::ssize(after.flits.out); ++port) {
    const Attachment at{program.mesh.position(port / kSides), static_cast<Side>(port % kSides)};
    const auto injected = static_cast<double>(after.flits.injected[port] - before.flits.injected[port]);
    busiest.offer(BottleneckKind::kLink, injected / frames,
                  [&] { return "the link out of " + attached_text(program, at); });
    busiest.offer(BottleneckKind::kLink,
                  static_cast<double>(after.flits.out[port] - before.flits.out[port]) / frames, [&] {
                    if (!program.mesh.has_link(at.router, at.side))
                      return "the link into " + attached_text(program, at);
                    return fmt::format("the link from {} to {}", position_text(at.router),
                                       position_text(beside(at.router, at.side)));
                  });
  }
  return busiest.best();
}

}  // namespace tilecast
