#include "arch/topology/floor.hpp"

#include <array>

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
  for (const EdgePlace port : arch.host.ports) {
    cover(port.side <= kWest ? Position{0, port.along} : Position{port.along, 0},
          "host.ports: " + edge_place_text(port));
  }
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

}  // namespace

Floor choose_floor(const Arch& arch, int64_t tiles) {
  const MeshSize mesh = choose_mesh(arch, tiles + std::ssize(arch.mapping.dead_tiles));
  Floor floor{.mesh = mesh, .dead = std::vector<bool>(mesh.routers())};
  for (const Position at : arch.mapping.dead_tiles) floor.dead[mesh.index(at)] = true;
  require(floor.living_tiles() > 0, "mapping.dead_tiles leaves no tile alive");
  for (const auto [side, along] : arch.host.ports) {
    const std::array<Position, 4> routers = {
        {{mesh.width - 1, along}, {0, along}, {along, mesh.height - 1}, {along, 0}}};
    floor.host_ports.push_back({routers.at(side), side});
  }
  return floor;
}

std::string edge_place_text(EdgePlace place) {
  return fmt::format("{} {}", side_name(place.side), place.along);
}

}  // namespace tilecast
