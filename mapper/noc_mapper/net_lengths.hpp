// The annealer's first price: each net's bytes, times the length of its tree.
#pragma once

#include <array>
#include <span>

#include "mapper/noc_mapper/placement.hpp"

namespace tilecast {

class NetLengths {
 public:
  /// Lengths are measured on the plane to which `spot_of` takes each place. It keeps rows and columns in
  /// order.
  template <class Spot>
  NetLengths(const Layout& layout, const std::vector<Net>& nets, MeshSize mesh, const Spot& spot_of)
      : nets_(nets), pairs_of_(layout.places.size()), columns_(spot_of(Position{mesh.width - 1, 0}).x + 1) {
    for (int32_t place = 0; place < mesh.routers(); ++place) plane_.push_back(spot_of(mesh.position(place)));
    for (const Position at : layout.places) spots_.push_back(spot_of(at));
    kept_spots_ = spots_;
    for (const Net& net : nets) {
      total_ += costs_.emplace_back(cost_of(net));
      if (needs_telling(net) || net.pins[0] == net.pins[1]) continue;
      pairs_of_[net.pins[0]].push_back({net.pins[1], net.bytes});
      pairs_of_[net.pins[1]].push_back({net.pins[0], net.bytes});
    }
  }

  /// Most nets have two pins, and it finds those from the tiles that move.
  static bool needs_telling(const Net& net) { return net.pins.size() != 2; }
  double total() const { return static_cast<double>(total_); }
  void put(int32_t tile, int32_t place) { spots_[tile] = plane_[place]; }
  /// Of the total, now that these tiles have moved, which are pins of these nets.
  double change(std::span<const int32_t> tiles, std::span<const size_t> nets) {
    change_ = 0;
    // One tile after the other, so that a net between two of them counts once.
    for (const int32_t tile : tiles) {
      const Position to = spots_[tile];
      const Position from = spots_[tile] = std::exchange(kept_spots_[tile], to);
      for (const auto& [other, bytes] : pairs_of_[tile])
        change_ += bytes * (distance(to, kept_spots_[other]) - distance(from, kept_spots_[other]));
    }
    for (const int32_t tile : tiles) std::swap(spots_[tile], kept_spots_[tile]);
    changed_.clear();
    for (const size_t net : nets)
      change_ += changed_.emplace_back(net, cost_of(nets_[net])).second - costs_[net];
    return static_cast<double>(change_);
  }
  void keep_change(std::span<const int32_t> tiles) {
    total_ += change_;
    for (const int32_t tile : tiles) kept_spots_[tile] = spots_[tile];
    for (const auto& [net, cost] : changed_) costs_[net] = cost;
  }

 private:
  /// A larger merge is priced as a multicast from its root, which takes linear time.
  static constexpr size_t kMostSpanningPins = 10;

  struct Column {
    int64_t mark = 0;
    int32_t top = 0;
    int32_t bottom = 0;
  };

  /// Along the source's row to the outermost pins, and from there along each column that has one.
  int32_t xy_tree_links(const Net& net) {
    const Position source = spots_[net.pins[0]];
    int32_t left = source.x;
    int32_t right = source.x;
    int32_t links = 0;
    ++mark_;
    for (const int32_t pin : net.pins) {
      const Position at = spots_[pin];
      Column& column = columns_[at.x];
      if (column.mark != mark_) column = {mark_, source.y, source.y};
      links += std::max(0, column.top - at.y) + std::max(0, at.y - column.bottom);
      column = {mark_, std::min(column.top, at.y), std::max(column.bottom, at.y)};
      left = std::min(left, at.x);
      right = std::max(right, at.x);
    }
    return links + right - left;
  }

  /// Prim's algorithm.
  int32_t spanning_tree_links(const Net& net) const {
    std::array<std::pair<int32_t, Position>, kMostSpanningPins> open;
    size_t count = net.pins.size() - 1;
    for (size_t i = 0; i < count; ++i) open[i] = {INT32_MAX, spots_[net.pins[i + 1]]};
    int32_t links = 0;
    for (Position joined = spots_[net.pins[0]]; count > 0; --count) {
      size_t nearest = 0;
      for (size_t i = 0; i < count; ++i) {
        open[i].first = std::min(open[i].first, distance(joined, open[i].second));
        if (open[i].first < open[nearest].first) nearest = i;
      }
      links += open[nearest].first;
      joined = std::exchange(open[nearest], open[count - 1]).second;
    }
    return links;
  }

  int64_t cost_of(const Net& net) {
    if (net.pins.size() == 2) return net.bytes * distance(spots_[net.pins[0]], spots_[net.pins[1]]);
    return net.bytes * (net.is_merge && net.pins.size() <= kMostSpanningPins ? spanning_tree_links(net)
                                                                             : xy_tree_links(net));
  }

  const std::vector<Net>& nets_;
  /// The spots of the tiles, and of all places by MeshSize::index.
  std::vector<Position> spots_;
  std::vector<Position> plane_;
  /// Where the tiles were before the move in hand.
  std::vector<Position> kept_spots_;
  /// For each tile, the other pin and the bytes of its nets of two pins. Only the other nets' costs are kept
  /// up.
  std::vector<std::vector<std::pair<int32_t, int64_t>>> pairs_of_;
  std::vector<int64_t> costs_;
  int64_t total_ = 0;
  int64_t change_ = 0;
  std::vector<std::pair<size_t, int64_t>> changed_;
  /// A column is current only if it carries the latest mark, so nothing need be cleared.
  int64_t mark_ = 0;
  std::vector<Column> columns_;
};

}  // namespace tilecast
