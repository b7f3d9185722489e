// One type of tile as it would be built: what its keys leave open is decided, and each part has its cost.
#pragma once

#include "arch/cost/technology.hpp"
#include "arch/following.hpp"

namespace tilecast {

/// What a mapping decides where the keys say `auto`.
struct ChipSize {
  MeshSize mesh;
  int64_t buffer_kib = 1;
};

/// The memory that each vector unit has for its tables.
inline constexpr int64_t kTableKib = 16;

struct TileHardware {
  TileHardware(TileView view, ChipSize chosen);

  /// A part of a tile: the cost of each, how many there are, and the name under which reports sum them.
  struct Part {
    std::string_view name;
    Priced item;
    int64_t count;
  };

  double price(Priced item, int64_t count) const { return costs[item] * static_cast<double>(count); }

  /// Whether any part or event of this tile has that cost.
  bool has(Priced item) const;

  int32_t type;
  ChipSize size;
  Technology technology;
  CrossbarDesign crossbar;
  std::vector<Part> tile_parts;
  bool has_dies = false;
  /// From one tile to the next; the longest link between routers; and the time that a bit has for that.
  double pitch_mm = 0;
  double link_mm = 0;
  double link_ns = 0;
  /// The user's figures, and the cost model's for the rest.
  CostTable costs;
};

/// "given", "derived" or "assumed".
std::string_view cost_origin(const Arch& arch, const TileHardware& hardware, Priced item);

}  // namespace tilecast
