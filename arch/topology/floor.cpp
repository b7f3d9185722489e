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
  const auto bounded = [](int64_t size, int64_t low) { return std::clamp(size, low, kMaxMeshSide); };
  const MeshConfig& config = arch.mesh;
  const int64_t width =
      config.width.value_or(bounded(config.height ? ceil_div(tiles, *config.height) : side, least.width));
  const int64_t height = config.height.value_or(bounded(ceil_div(tiles, width), least.height));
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
    ports.push_back({routers.at(side), side});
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

}  // namespace

Floor choose_floor(const Arch& arch, int64_t tiles) {
  for (const TileType& type : arch.tile_types) tiles += type.count;
  return floor_of(arch, choose_mesh(arch, tiles + std::ssize(arch.mapping.dead_tiles)));
}

Floor floor_of(const Arch& arch, MeshSize mesh) {
  const MeshSize least = least_mesh(arch);
  require(least.width <= mesh.width && least.height <= mesh.height,
          "the chip names a place that is off its mesh");
  Floor floor{
      .mesh = mesh, .dead = std::vector<bool>(mesh.routers()), .types = std::vector<int32_t>(mesh.routers())};
  for (const Position at : arch.mapping.dead_tiles) floor.dead[mesh.index(at)] = true;
  require(std::ranges::count(floor.dead, false) > 0, "mapping.dead_tiles leaves no tile alive");
  place_types(floor, arch);
  floor.weight_ports = floor.spill_ports = floor.host_ports = attachments_of(arch.host.ports, mesh);
  const std::vector<Memory> memories = memories_of(arch);
  for (size_t index = 0; index < memories.size(); ++index) {
    const std::vector<Attachment> ports = attachments_of(memories[index].ports, mesh);
    for (const Attachment port : ports) floor.memory_ports[port] = index;
    if (holder_of(memories, Contents::kWeights) == index) floor.weight_ports = ports;
    if (holder_of(memories, Contents::kSpills) == index) floor.spill_ports = ports;
  }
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
