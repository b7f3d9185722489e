#include "mapper/noc_mapper/noc_mapper.hpp"

#include "ir/error.hpp"
#include "mapper/noc_mapper/buffers.hpp"
#include "mapper/noc_mapper/placement.hpp"
#include "mapper/noc_mapper/routing.hpp"

namespace tilecast {

MeshSize choose_mesh(const MeshConfig& config, int64_t tiles) {
  int64_t side = 1;
  while (side * side < tiles) ++side;
  const auto across = [&](int64_t other) {
    return std::clamp<int64_t>(ceil_div(tiles, other), 1, kMaxMeshSide);
  };
  const int64_t width = config.width.value_or(config.height ? across(*config.height) : side);
  const int64_t height = config.height.value_or(across(width));
  require(width * height >= tiles,
          "the mesh of {}x{} has {} tiles, but the model needs {}; use --set mesh=auto, a mesh of {}x{}, or "
          "larger crossbars",
          width, height, width * height, tiles, side, across(side));
  return {static_cast<int32_t>(width), static_cast<int32_t>(height)};
}

NocMapping map_noc(Stage& stage, const Arch& arch) {
  NocMapping mapping{choose_mesh(arch.mesh, std::ssize(stage.units)), {{0, 0}, kWest}};
  const IdVector<UnitId, Position> places =
      place_units(stage, mapping.mesh, mapping.host_port.router, arch.mapping);
  for (const UnitId id : stage.units.ids()) stage.units[id].position = places[id];
  grow_merge_trees(stage);
  const Dataflow dataflow(stage);
  for (const FlowId id : stage.flows.ids()) {
    Flow& flow = stage.flows[id];
    flow.route = xy_route(mapping.mesh, source_of(flow, stage, mapping.host_port).router,
                          ends_of(id, dataflow, stage, mapping.host_port));
  }
  check_routes(stage, mapping.mesh);
  mapping.oversize = size_buffers(stage, dataflow, arch, mapping.mesh, mapping.host_port);
  return mapping;
}

}  // namespace tilecast
