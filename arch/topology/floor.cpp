#include "arch/topology/floor.hpp"

#include <array>
#include <cmath>

#include "support/error.hpp"

namespace tilecast {
namespace {

/// The least mesh that has every place that the chip names.
MeshSize least_mesh(const Arch& arch) {
  MeshSize least;
  const auto cover = [&](Position at, const std::string& what) {
    const auto check = [&](int32_t place, std::optional<int64_t> size, const char* key) {
      require(place < size.value_or(kMaxMeshSide), "{} is off the mesh: {} is {}, and places count from 0",
              what, key, size.value_or(kMaxMeshSide));
    };
    check(at.x, arch.mesh.width, "mesh.width");
    check(at.y, arch.mesh.height, "mesh.height");
    least = {std::max(least.width, at.x + 1), std::max(least.height, at.y + 1)};
  };
  for (const Position at : arch.mapping.dead_tiles) cover(at, "mapping.dead_tiles: " + position_text(at));
  for (const DeadLink& link : arch.noc.dead_links) {
    for (const Position at : {link.from, link.to}) cover(at, "noc.dead_links: " + position_text(at));
  }
  for (const auto& [key, at] : arch.mapping.places) {
    const std::string what = fmt::format("mapping.places: {} for tile {}", position_text(at), key);
    cover(at, what);
    require(std::ranges::count(arch.mapping.dead_tiles, at) == 0, "{} is also in mapping.dead_tiles", what);
  }
  for (const TileType& type : arch.tile_types) {
    for (const Position at : type.places)
      cover(at, fmt::format("tile_types.{}.places: {}", type.name, position_text(at)));
  }
  const auto cover_ports = [&](const std::vector<EdgePlace>& ports, const std::string& key) {
    for (const EdgePlace port : ports)
      cover(port.side <= kWest ? Position{0, port.along} : Position{port.along, 0},
            key + ": " + edge_place_text(port));
  };
  cover_ports(arch.host.ports, "host.ports");
  for (const Memory& memory : memories_of(arch)) cover_ports(memory.ports, memory.key("ports"));
  return least;
}

MeshSize choose_mesh(const Arch& arch, int64_t tiles) {
  const MeshSize least = least_mesh(arch);
  int64_t side = 1;
  while (side * side < tiles) ++side;
  const auto bounded = [](int64_t size, int64_t low, std::optional<int64_t> die) {
    return std::min(ceil_div(std::max(size, low), die.value_or(1)) * die.value_or(1), kMaxMeshSide);
  };
  const MeshConfig& config = arch.mesh;
  const int64_t width = config.width.value_or(
      bounded(config.height ? ceil_div(tiles, *config.height) : side, least.width, arch.chiplets.width));
  const int64_t height =
      config.height.value_or(bounded(ceil_div(tiles, width), least.height, arch.chiplets.height));
  return {static_cast<int32_t>(width), static_cast<int32_t>(height)};
}

/// Each tile takes the free place that is nearest to its point of an even grid.
void spread_tiles(Floor& floor, int32_t type, int64_t count) {
  const auto width = static_cast<double>(floor.mesh.width);
  const auto height = static_cast<double>(floor.mesh.height);
  const int64_t rows =
      std::clamp<int64_t>(std::llround(std::sqrt(static_cast<double>(count) * height / width)), 1, count);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t across = count * (row + 1) / rows - count * row / rows;
    for (int64_t column = 0; column < across; ++column) {
      const Position wanted = {static_cast<int32_t>((2 * column + 1) * floor.mesh.width / (2 * across)),
                               static_cast<int32_t>((2 * row + 1) * floor.mesh.height / (2 * rows))};
      const auto is_free = [&](int32_t place) { return floor.types[place] == 0 && !floor.dead[place]; };
      int32_t best = floor.mesh.index(wanted);
      for (int32_t place = 0, least = is_free(best) ? 0 : INT32_MAX;
           least > 0 && place < floor.mesh.routers(); ++place) {
        const int32_t away = distance(wanted, floor.mesh.position(place));
        if (is_free(place) && away < least) std::tie(best, least) = std::pair(place, away);
      }
      floor.types[best] = type;
    }
  }
}

std::vector<Attachment> attachments_of(const std::vector<EdgePlace>& places, MeshSize mesh) {
  std::vector<Attachment> ports;
  for (const auto [side, along] : places) {
    const std::array<Position, 4> routers = {
        {{mesh.width - 1, along}, {0, along}, {along, mesh.height - 1}, {along, 0}}};
    ports.push_back({mesh.router_of(routers.at(side)), side});
  }
  return ports;
}

void place_types(Floor& floor, const Arch& arch) {
  for (int32_t type = 1; type < arch.type_count(); ++type) {
    for (const Position at : arch.tile_types[type - 1].places) {
      const int32_t other = std::exchange(floor.types[floor.mesh.index(at)], type);
      require(other == 0, "{}: {} is also in {}", arch.type_key(type, "places"), position_text(at),
              arch.type_key(other, "places"));
    }
  }
  floor.living.resize(arch.type_count());
  for (int32_t place = 0; place < floor.mesh.routers(); ++place)
    floor.living[floor.types[place]] += floor.dead[place] ? 0 : 1;
  for (int32_t type = 1; type < arch.type_count(); ++type) {
    const TileType& own = arch.tile_types[type - 1];
    if (!own.places.empty() || own.count == 0) continue;
    require(own.count <= floor.living[0],
            "{} is {}, but the mesh of {}x{} has only {} tiles left; lower it, or enlarge the mesh",
            arch.type_key(type, "count"), own.count, floor.mesh.width, floor.mesh.height, floor.living[0]);
    spread_tiles(floor, type, own.count);
    floor.living[0] -= floor.living[type] = own.count;
  }
}

/// Tiles that the user's own dead links cut off must be named as dead, so that none is lost in silence.
void require_links_to_tiles(const Floor& floor, const Arch& arch, Position root) {
  if (arch.noc.dead_links.empty()) return;
  const Topology named(floor.mesh, arch.noc, arch.chiplets, {}, root);
  std::vector<Position> lost;
  for (int32_t place = 0; place < floor.mesh.routers(); ++place) {
    if (!floor.dead[place] && named.is_cut_off(floor.mesh.position(place)))
      lost.push_back(floor.mesh.position(place));
  }
  if (lost.empty()) return;
  refuse(
      "noc.dead_links: the tile at {}{} is cut off from the host's port at {}; mend a link, or add what is "
      "cut off to mapping.dead_tiles",
      position_text(lost.front()), lost.size() > 1 ? fmt::format(", with {} more,", lost.size() - 1) : "",
      position_text(root));
}

void add_faults(Floor& floor, const Arch& arch) {
  if (arch.faults.tiles == 0 && floor.topology.is_whole()) return;
  for (int32_t place = 0; place < floor.mesh.routers(); ++place) {
    const Position at = floor.mesh.position(place);
    if (floor.dead[place] || !(is_faulty(arch.faults, {at, kLocal}) || floor.topology.is_cut_off(at)))
      continue;
    floor.dead[place] = true;
    --floor.living[floor.types[place]];
  }
  for (const auto& [key, at] : arch.mapping.places)
    require(!floor.dead[floor.mesh.index(at)],
            "mapping.places: the faults of faults.seed {} take {}, where tile {} must be", arch.faults.seed,
            position_text(at), key);
}

void add_ports(Floor& floor, const Arch& arch) {
  std::map<Attachment, std::string> owners;
  const auto take = [&](const std::vector<EdgePlace>& places, const std::string& key) {
    std::vector<Attachment> ports = attachments_of(places, floor.mesh);
    for (size_t index = 0; index < ports.size(); ++index) {
      const std::string name = key + ": " + edge_place_text(places[index]);
      const auto [owner, is_free] = owners.emplace(ports[index], name);
      require(is_free, "{} is the same side of a shared router as {}; move one", name, owner->second);
      require(!floor.topology.is_cut_off(ports[index].router),
              "{} is cut off from the host's first port; move it, or change {}", name,
              arch.faults.links > 0 ? "faults.seed" : "noc.dead_links");
    }
    return ports;
  };
  floor.weight_ports = floor.spill_ports = floor.cache_ports = floor.host_ports =
      take(arch.host.ports, "host.ports");
  const std::vector<Memory> memories = memories_of(arch);
  for (size_t index = 0; index < memories.size(); ++index) {
    const std::vector<Attachment> ports = take(memories[index].ports, memories[index].key("ports"));
    for (const Attachment port : ports) floor.memory_ports[port] = index;
    if (holder_of(memories, Contents::kWeights) == index) floor.weight_ports = ports;
    if (holder_of(memories, Contents::kSpills) == index) floor.spill_ports = ports;
    if (holder_of(memories, Contents::kCache) == index) floor.cache_ports = ports;
  }
}

}  // namespace

Floor choose_floor(const Arch& arch, int64_t tiles) {
  int64_t places = tiles + std::ssize(arch.mapping.dead_tiles);
  for (const TileType& type : arch.tile_types) places += type.count;
  Floor floor = floor_of(arch, choose_mesh(arch, places));
  while (floor.living[0] < tiles && (arch.faults.tiles > 0 || arch.faults.links > 0)) {
    const MeshSize larger = choose_mesh(arch, floor.mesh.routers() + 1);
    if (larger.routers() <= floor.mesh.routers()) break;
    floor = floor_of(arch, larger);
  }
  require(std::ranges::max(floor.living) > 0, "the faults of faults.seed {} leave no tile alive",
          arch.faults.seed);
  return floor;
}

Floor floor_of(const Arch& arch, MeshSize mesh) {
  const MeshSize least = least_mesh(arch);
  require(least.width <= mesh.width && least.height <= mesh.height,
          "the chip names a place that is off its mesh");
  mesh.tiles_per_router = static_cast<int32_t>(arch.noc.tiles_per_router);
  const Position root = attachments_of(arch.host.ports, mesh).front().router;
  Floor floor{.mesh = mesh,
              .topology = {mesh, arch.noc, arch.chiplets, arch.faults, root},
              .dead = std::vector<bool>(mesh.routers()),
              .types = std::vector<int32_t>(mesh.routers())};
  for (const Position at : arch.mapping.dead_tiles) floor.dead[mesh.index(at)] = true;
  require(std::ranges::count(floor.dead, false) > 0, "mapping.dead_tiles leaves no tile alive");
  require_links_to_tiles(floor, arch, root);
  place_types(floor, arch);
  add_faults(floor, arch);
  add_ports(floor, arch);
  return floor;
}

void name_places(Arch& arch, MeshSize mesh) {
  const Floor floor = floor_of(arch, mesh);
  for (TileType& type : arch.tile_types) type.places.clear();
  for (int32_t place = 0; place < mesh.routers(); ++place) {
    if (floor.types[place] > 0)
      arch.tile_types[floor.types[place] - 1].places.push_back(mesh.position(place));
  }
}

std::string edge_place_text(EdgePlace place) {
  return fmt::format("{} {}", side_name(place.side), place.along);
}

}  // namespace tilecast
