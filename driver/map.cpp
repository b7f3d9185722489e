#include <algorithm>

#include "arch/load.hpp"
#include "driver/pipeline.hpp"
#include "ir/error.hpp"
#include "ir/text.hpp"
#include "mapper/noc_mapper/noc_mapper.hpp"
#include "mapper/tile_mapper/tile_mapper.hpp"

namespace tilecast {
namespace {

/// Narrows the clusters of each layer that has an oversize unit. False if that cannot help one of them.
bool narrow(ClusterLimits& limits, const Stage& stage, const std::vector<Oversize>& oversize,
            int64_t limit_bytes) {
  for (const auto& [id, bytes] : oversize) {
    const Unit& unit = stage.units[id];
    // Every column of a group reads all of the group's input, so that part of the buffers does not shrink.
    int64_t fixed = 0;
    if (unit.matrix && unit.channels.size() <= unit.matrix->group_outputs) {
      for (const Inlet& inlet : unit.ports[0].inlets) {
        for (const Copy& copy : inlet.copies) fixed += inlet.capacity_pixels * copy.count;
      }
    }
    const int64_t columns =
        fixed >= limit_bytes ? 0 : unit.channels.size() * (limit_bytes - fixed) / (bytes - fixed);
    if (columns == 0) return false;
    int64_t& limit = limits.try_emplace(unit.key.layer, columns).first->second;
    limit = std::min(limit, columns);
  }
  return true;
}

std::string shortage(const TiledModel& tiled, const std::vector<Oversize>& oversize, int64_t limit_kib) {
  const Oversize worst = std::ranges::max(oversize, {}, &Oversize::needed_bytes);
  const TileKey& key = tiled.stage.units[worst.unit].key;
  return fmt::format(
      "tile.buffer_kib is {}, but tile {} of '{}' needs {} KiB to finish a frame; raise it to that, or set "
      "it to auto",
      limit_kib, key.text(), tiled.layers[key.layer].operators.front().name,
      ceil_div(worst.needed_bytes, 1024));
}

}  // namespace

Program map_model(const Model& model, const Arch& arch, std::vector<std::string>& notes) {
  require_room_for_payload(arch.noc);
  const int64_t limit_kib = arch.tile.buffer_kib.value_or(0);
  ClusterLimits limits;
  TiledModel tiled = map_tiles(model, arch);
  NocMapping noc = map_noc(tiled.stage, arch);
  // What the model needs with no layer split is the figure that a user can act on.
  const std::string first_shortage = noc.oversize.empty() ? "" : shortage(tiled, noc.oversize, limit_kib);
  while (!noc.oversize.empty()) {
    require(narrow(limits, tiled.stage, noc.oversize, limit_kib * 1024), "{}", first_shortage);
    at_place(first_shortage + ". Splitting layers by channels does not help", [&] {
      tiled = map_tiles(model, arch, limits);
      noc = map_noc(tiled.stage, arch);
    });
  }
  if (!limits.empty()) {
    notes.push_back(fmt::format("layers split over more tiles to fit tile.buffer_kib: {} (the first is '{}')",
                                limits.size(), tiled.layers[limits.begin()->first].operators.front().name));
  }
  Program program{"", arch,       noc.mesh,        noc.host_port,         std::move(tiled.layers),
                  {}, model.host, model.host_macs, model.no_values_reason};
  if (!tiled.stage.outputs.empty()) program.stages.push_back(std::move(tiled.stage));
  return program;
}

}  // namespace tilecast
