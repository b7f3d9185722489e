#include "mapper/noc_mapper/placement.hpp"
#include "mapper/noc_mapper/contention.hpp"
#include "program/model/margins.hpp"
#include "support/error.hpp"

#include <fmt/format.h>

#include <map>

namespace tilecast {
namespace {

/// Nets that join the same tiles become one, and those within one tile are dropped. Only routes tell a net
/// from its reverse, and one mesh from the other.
std::vector<Net> combined(std::vector<Net> nets, bool are_routed) {
  std::map<std::pair<std::vector<int32_t>, bool>, int64_t> bytes;
  for (Net& net : nets) {
    std::vector<int32_t>& pins = net.pins;
    std::sort(pins.begin() + 1, pins.end());
    pins.erase(std::unique(pins.begin() + 1, pins.end()), pins.end());
    pins.erase(std::remove(pins.begin() + 1, pins.end(), int32_t{pins.front()}), pins.end());
    if (pins.size() == 2 && !are_routed) std::ranges::sort(pins);
    if (pins.size() > 1) bytes[{pins, net.is_merge && (are_routed || pins.size() > 2)}] += net.bytes;
  }
  nets.clear();
  for (const auto& [ends, count] : bytes) nets.push_back({ends.first, count, ends.second});
  return nets;
}

/// A net for each flow. Until they `are_routed`, a cluster's partial sums are one net, whose tree is still
/// free.
std::vector<Net> nets_of(const Stage& stage, const Packing& packing,
                         const std::vector<Attachment>& host_ports, bool are_routed) {
  const auto port_of = [&](const Flow& flow) {
    return static_cast<int32_t>(packing.tiles() +
                                (std::ranges::find(host_ports, flow.host_port) - host_ports.begin()));
  };
  IdVector<FlowId, Net> nets;
  for (const Flow& flow : stage.flows) {
    nets.push_back({{flow.source ? packing.tile_of[*flow.source] : port_of(flow)},
                    flow.bytes_per_frame(),
                    flow.kind == FlowKind::kMerge});
  }
  for (const UnitId id : stage.units.ids()) {
    Net merge{.pins = {packing.tile_of[id]}, .bytes = 0, .is_merge = true};
    for (const Port& port : stage.units[id].ports) {
      for (const Inlet& inlet : port.inlets) {
        Net& net = nets[inlet.flow];
        if (net.is_merge && !are_routed) {
          merge.bytes = net.bytes;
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
  return combined(std::move(nets), are_routed);
}

std::string problem_text(const Layout& layout, const std::vector<Net>& nets, const Topology& topology,
                         const PlaceOptions& options) {
  const MeshSize mesh = topology.mesh();
  std::string text = fmt::format("{}x{} {} {} [{}] ", mesh.width, mesh.height, options.seed,
                                 static_cast<int>(options.effort), fmt::join(layout.movable, " "));
  for (size_t place = 0; place < layout.barred.size(); ++place)
    text += layout.barred[place] ? '.' : static_cast<char>('0' + layout.types[place]);
  for (const Position at : layout.places) text += position_text(at);
  text += position_text({topology.die().width, topology.die().height}) + position_text(mesh.span()) +
          position_text(topology.spot({mesh.width - 1, mesh.height - 1}));
  for (const Position at : layout.pressed) text += "!" + position_text(at);
  for (const Net& net : nets)
    text += fmt::format(" {} {} [{}]", net.bytes, net.is_merge, fmt::join(net.pins, " "));
  return text;
}

/// What routes and their loads depend on besides.
std::string links_text(const Topology& topology, double crowded_bytes) {
  std::string text = fmt::format(" links {} {} {} ", crowded_bytes, topology.die_link().flit_cycles,
                                 topology.noc().meshes());
  if (topology.is_whole()) return text;
  for (const Attachment link : topology.links())
    text += topology.works(link) ? (topology.leads_to_root(link) ? '<' : '>') : '.';
  return text;
}

std::vector<Attachment> edge_ports(const Floor& floor) {
  std::vector<Attachment> ports = floor.host_ports;
  if (floor.spill_ports != floor.host_ports) extend(ports, floor.spill_ports);
  return ports;
}

/// Its tiles are all at the origin.
Layout empty_layout(const Packing& packing, const Floor& floor) {
  Layout layout{.places = std::vector<Position>(packing.tiles()), .barred = floor.dead, .types = floor.types};
  for (int32_t tile = 0; tile < packing.tiles(); ++tile) {
    if (const std::optional<Position> pin = packing.pins[tile]) {
      layout.barred[floor.mesh.index(*pin)] = true;
    } else {
      layout.movable.push_back(tile);
    }
  }
  for (const Attachment port : edge_ports(floor)) layout.places.push_back(port.router);
  return layout;
}

void place_units(Stage& stage, const Packing& packing, const std::vector<Position>& places) {
  for (const UnitId id : stage.units.ids()) stage.units[id].position = places[packing.tile_of[id]];
}

}  // namespace

void place_tiles(Stage& stage, const Packing& packing, const Floor& floor, Placement placement,
                 const PlaceOptions& options) {
  const MeshSize mesh = floor.mesh;
  require(packing.fits(floor.living),
          "faults leave too few tiles of a type on a mesh of {}x{}; give the mesh a size", mesh.width,
          mesh.height);
  Layout layout = empty_layout(packing, floor);
  std::vector<int32_t> next(floor.living.size());
  const auto next_place = [&](int32_t type) {
    Position at;
    do {
      at = mesh.position(next[type]++);
      if (placement != Placement::kZigzag && at.y % 2 == 1) at.x = mesh.width - 1 - at.x;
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
    layout.places[tile] = pin ? *pin : next_place(packing.types[tile]);
  }
  if (placement == Placement::kAnneal) {
    const std::vector<Net> nets = nets_of(stage, packing, edge_ports(floor), false);
    const auto solve = [&] {
      anneal(layout, nets, floor.topology, options.seed, options.effort);
      return layout.places;
    };
    layout.places =
        options.memo ? options.memo(problem_text(layout, nets, floor.topology, options), solve) : solve();
  }
  place_units(stage, packing, layout.places);
}

void spread_tiles(Stage& stage, const Packing& packing, const Floor& floor, double pace,
                  const PlaceOptions& options) {
  Layout layout = empty_layout(packing, floor);
  for (const UnitId id : stage.units.ids()) layout.places[packing.tile_of[id]] = stage.units[id].position;
  const std::vector<Net> nets = nets_of(stage, packing, edge_ports(floor), true);
  const Topology& topology = floor.topology;
  layout.pressed = pressed_routers(stage, topology, pace, true);
  const double crowded_bytes = kCrowdedLinkUse * pace / topology.noc().byte_cycles(false);
  const auto solve = [&] {
    relieve_links(layout, nets, topology, crowded_bytes, options.seed, options.effort);
    return layout.places;
  };
  place_units(stage, packing,
              options.memo ? options.memo(problem_text(layout, nets, topology, options) +
                                              links_text(topology, crowded_bytes),
                                          solve)
                           : solve());
}

}  // namespace tilecast
