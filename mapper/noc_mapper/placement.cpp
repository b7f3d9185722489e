#include "mapper/noc_mapper/placement.hpp"
#include "support/error.hpp"

#include <fmt/format.h>

#include <map>

namespace tilecast {
namespace {

/// Nets that join the same tiles become one, and those within one tile are dropped.
std::vector<Net> combined(std::vector<Net> nets) {
  std::map<std::pair<std::vector<int32_t>, bool>, int64_t> bytes;
  for (Net& net : nets) {
    std::vector<int32_t>& pins = net.pins;
    std::sort(pins.begin() + 1, pins.end());
    pins.erase(std::unique(pins.begin() + 1, pins.end()), pins.end());
    pins.erase(std::remove(pins.begin() + 1, pins.end(), int32_t{pins.front()}), pins.end());
    if (pins.size() == 2) std::ranges::sort(pins);
    if (pins.size() > 1) bytes[{pins, net.is_merge && pins.size() > 2}] += net.bytes;
  }
  nets.clear();
  for (const auto& [ends, count] : bytes) nets.push_back({ends.first, count, ends.second});
  return nets;
}

/// A net for each cluster's partial sums, and one for each other flow.
std::vector<Net> nets_of(const Stage& stage, const Packing& packing,
                         const std::vector<Attachment>& host_ports) {
  const auto port_of = [&](const Flow& flow) {
    return static_cast<int32_t>(packing.tiles() +
                                (std::ranges::find(host_ports, flow.host_port) - host_ports.begin()));
  };
  IdVector<FlowId, Net> nets;
  for (const Flow& flow : stage.flows)
    nets.push_back({{flow.source ? packing.tile_of[*flow.source] : port_of(flow)}, flow.bytes_per_frame()});
  for (const UnitId id : stage.units.ids()) {
    Net merge{.pins = {packing.tile_of[id]}, .bytes = 0, .is_merge = true};
    for (const Port& port : stage.units[id].ports) {
      for (const Inlet& inlet : port.inlets) {
        Net& net = nets[inlet.flow];
        const bool is_merge = stage.flows[inlet.flow].kind == FlowKind::kMerge;
        if (is_merge) merge.bytes = net.bytes;
        if (is_merge) {
          merge.pins.push_back(net.pins[0]);
        } else {
          net.pins.push_back(packing.tile_of[id]);
        }
      }
    }
    nets.push_back(std::move(merge));
  }
  for (const HostOutput& output : stage.outputs) {
    for (const Inlet& inlet : output.port.inlets)
      nets[inlet.flow].pins.push_back(port_of(stage.flows[inlet.flow]));
  }
  return combined(std::move(nets));
}

std::string problem_text(const Layout& layout, const std::vector<Net>& nets, const Topology& topology,
                         int64_t seed, Effort effort) {
  const MeshSize mesh = topology.mesh();
  std::string text = fmt::format("{}x{} {} {} [{}] ", mesh.width, mesh.height, seed, static_cast<int>(effort),
                                 fmt::join(layout.movable, " "));
  for (size_t place = 0; place < layout.barred.size(); ++place)
    text += layout.barred[place] ? '.' : static_cast<char>('0' + layout.types[place]);
  for (const Position at : layout.places) text += position_text(at);
  text += position_text({topology.die().width, topology.die().height}) + position_text(mesh.span()) +
          position_text(topology.spot({mesh.width - 1, mesh.height - 1}));
  for (const Net& net : nets)
    text += fmt::format(" {} {} [{}]", net.bytes, net.is_merge, fmt::join(net.pins, " "));
  return text;
}

}  // namespace

std::vector<Position> place_tiles(const Stage& stage, const Packing& packing, const Floor& floor,
                                  const MappingConfig& config, Effort effort, const PlacementMemo& memo) {
  const MeshSize mesh = floor.mesh;
  require(packing.fits(floor.living),
          "faults leave too few tiles of a type on a mesh of {}x{}; give the mesh a size", mesh.width,
          mesh.height);
  Layout layout{.barred = floor.dead, .types = floor.types};
  for (const std::optional<Position>& pin : packing.pins) {
    if (pin) layout.barred[mesh.index(*pin)] = true;
  }
  std::vector<int32_t> next(floor.living.size());
  const auto next_place = [&](int32_t type) {
    Position at;
    do {
      at = mesh.position(next[type]++);
      if (config.placement != Placement::kZigzag && at.y % 2 == 1) at.x = mesh.width - 1 - at.x;
    } while (layout.barred.at(mesh.index(at)) || layout.types[mesh.index(at)] != type);
    return at;
  };
  for (int32_t tile = 0; tile < packing.tiles(); ++tile) {
    const std::optional<Position> pin = packing.pins[tile];
    require(!pin || floor.types[mesh.index(*pin)] == packing.types[tile],
            "mapping.places: the tile at {} is not of the type that its layer runs on; choose another place, "
            "or set mapping.tile_type",
            position_text(pin.value_or(Position())));
  }
  for (int32_t tile = 0; tile < packing.tiles(); ++tile) {
    const std::optional<Position> pin = packing.pins[tile];
    if (!pin) layout.movable.push_back(tile);
    layout.places.push_back(pin ? *pin : next_place(packing.types[tile]));
  }
  std::vector<Attachment> ports = floor.host_ports;
  if (floor.spill_ports != floor.host_ports) extend(ports, floor.spill_ports);
  for (const Attachment port : ports) layout.places.push_back(port.router);
  if (config.placement == Placement::kAnneal) {
    const std::vector<Net> nets = nets_of(stage, packing, ports);
    const auto solve = [&] {
      anneal(layout, nets, floor.topology, config.seed, effort);
      return layout.places;
    };
    layout.places =
        memo ? memo(problem_text(layout, nets, floor.topology, config.seed, effort), solve) : solve();
  }
  layout.places.resize(packing.tiles());
  return layout.places;
}

}  // namespace tilecast
