// Best fit, in the model's order, with guillotine cuts (Jylänki, "A Thousand Ways to Pack the Bin", 2010).
#include "mapper/tile_mapper/pack.hpp"

#include "arch/cost/crossbar.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// A unit looks only at the latest tiles, so that it stays near the layers that it talks to.
constexpr int64_t kOpenTiles = 24;

struct Rectangle {
  Position corner;
  int64_t columns = 0;
  int64_t rows = 0;
};

struct OpenTile {
  std::vector<Rectangle> free;
  TileLoad load;
  int64_t buffer_bytes = 0;
};

class Packer {
 public:
  Packer(const Arch& arch, double pace) : arch_(arch) { packed_.packing.pace = pace; }

  void add(const UnitEstimate& unit) {
    const auto& places = arch_.mapping.places;
    const auto pin = places.empty() ? places.end() : places.find(unit.key.text());
    const Spot spot = pin == places.end() ? best_spot(unit) : pinned_spot(unit, pin->second);
    OpenTile& tile = tiles_[spot.tile];
    tile.load = tile.load + unit.load;
    tile.buffer_bytes += unit.buffer_bytes;
    packed_.packing.tile_of.push_back(static_cast<int32_t>(spot.tile));
    packed_.corners.push_back(!takes_cells(unit) ? Position()
                                                 : take(tile.free, spot.rectangle, weights_of(unit)));
  }

  Packed finish() { return std::move(packed_); }

 private:
  struct Spot {
    int64_t tile = 0;
    size_t rectangle = 0;
    /// The cells that the rectangle has to spare.
    int64_t waste = 0;
  };

  static bool takes_cells(const UnitEstimate& unit) { return unit.rows > 0 && !unit.runs_on.is_engine; }

  Rectangle weights_of(const UnitEstimate& unit) const {
    if (unit.attends) return {.columns = arch_.tile_of(unit.runs_on.type).cols, .rows = unit.rows};
    return {.columns = columns_taken(arch_.tile_of(unit.runs_on.type).array,
                                     unit.channels.size() * unit.copies, unit.weight_bits),
            .rows = unit.rows * unit.copies};
  }

  Spot open_tile(int32_t type, std::optional<Position> pin) {
    of_type_[type].push_back(std::ssize(tiles_));
    tiles_.push_back({{{.columns = arch_.tile_of(type).cols, .rows = arch_.tile_of(type).rows}}});
    packed_.packing.types.push_back(type);
    packed_.packing.pins.push_back(pin);
    return {std::ssize(tiles_) - 1};
  }

  std::optional<Spot> spot_in(int64_t tile, const UnitEstimate& unit) const {
    if (!takes_cells(unit)) return Spot{tile};
    const Rectangle wanted = weights_of(unit);
    std::optional<Spot> best;
    for (size_t index = 0; index < tiles_[tile].free.size(); ++index) {
      const Rectangle& free = tiles_[tile].free[index];
      const int64_t waste = free.columns * free.rows - wanted.columns * wanted.rows;
      if (free.columns >= wanted.columns && free.rows >= wanted.rows && (!best || waste < best->waste))
        best = {tile, index, waste};
    }
    return best;
  }

  Spot best_spot(const UnitEstimate& unit) {
    const int32_t type = unit.runs_on.type;
    const std::vector<int64_t>& alike = of_type_[type];
    const int64_t open = arch_.mapping.tiling == Tiling::kDense || unit.always_shares
                             ? std::min(kOpenTiles, std::ssize(alike))
                             : 0;
    const std::optional<int64_t> kib = arch_.tile_of(type).buffer_kib;
    const int64_t most_bytes = kib ? *kib * 1024 : INT64_MAX;
    std::optional<Spot> best;
    for (int64_t back = 1; back <= open; ++back) {
      const int64_t tile = alike.end()[-back];
      if (packed_.packing.pins[tile] ||
          (tiles_[tile].load + unit.load).pace() > kSharedTileUse * packed_.packing.pace ||
          tiles_[tile].buffer_bytes + unit.buffer_bytes > most_bytes)
        continue;
      const std::optional<Spot> spot = spot_in(tile, unit);
      if (spot && (!best || spot->waste < best->waste)) best = spot;
    }
    return best ? *best : open_tile(type, std::nullopt);
  }

  Spot pinned_spot(const UnitEstimate& unit, Position place) {
    const std::vector<std::optional<Position>>& pins = packed_.packing.pins;
    const auto found = std::ranges::find(pins, place);
    if (found == pins.end()) return open_tile(unit.runs_on.type, place);
    require(packed_.packing.types[found - pins.begin()] == unit.runs_on.type,
            "mapping.places: tile {} cannot join another at {}: they run on different types of tile",
            unit.key.text(), position_text(place));
    const bool is_dense = arch_.mapping.tiling == Tiling::kDense;
    const std::optional<Spot> spot = spot_in(found - pins.begin(), unit);
    if (!is_dense || !spot)
      refuse("mapping.places: tile {} cannot join another at {}: {}", unit.key.text(), position_text(place),
             is_dense ? "their weights do not fit in one crossbar" : "only dense tiling shares tiles");
    return *spot;
  }

  /// Of the two ways to cut what is left, it takes the one that leaves the largest rectangle.
  static Position take(std::vector<Rectangle>& free, size_t index, const Rectangle& wanted) {
    const Rectangle whole = free[index];
    const Position at = whole.corner;
    Rectangle right{
        {at.x + static_cast<int32_t>(wanted.columns), at.y}, whole.columns - wanted.columns, whole.rows};
    Rectangle below{
        {at.x, at.y + static_cast<int32_t>(wanted.rows)}, whole.columns, whole.rows - wanted.rows};
    if (right.columns * right.rows > below.columns * below.rows) {
      below.columns = wanted.columns;
    } else {
      right.rows = wanted.rows;
    }
    free[index] = right;
    free.push_back(below);
    std::erase_if(free, [](const Rectangle& left) { return left.columns == 0 || left.rows == 0; });
    return at;
  }

  const Arch& arch_;
  std::vector<OpenTile> tiles_;
  std::map<int32_t, std::vector<int64_t>> of_type_;
  Packed packed_;
};

}  // namespace

Packed pack_units(const std::vector<UnitEstimate>& units, const Arch& arch, double pace) {
  Packer packer(arch, pace);
  for (const UnitEstimate& unit : units) packer.add(unit);
  return packer.finish();
}

}  // namespace tilecast
