// The annealer's second price: every link's load under the topology's own routes, dearer the busier it is.
#pragma once

#include <span>

#include "mapper/noc_mapper/placement.hpp"

namespace tilecast {

class LinkPrices {
 public:
  /// No net may be a merge of more than two pins.
  LinkPrices(const Layout& layout, const std::vector<Net>& nets, const Topology& topology);

  /// From now on, a link whose load is `busy_bytes` costs twice as much for each byte as an idle one.
  void set_busy(double busy_bytes);
  /// In bytes, times the cycles of a flit.
  double busiest() const;
  /// The links of all nets, each counted once for each of its pins.
  int64_t pin_links() const;

  static bool needs_telling(const Net& /*net*/) { return true; }
  double total() const;
  void put(int32_t tile, int32_t place) { routers_of_tiles_[tile] = routers_[place]; }
  /// Of the total, now that pins of these nets have moved.
  double change(std::span<const int32_t> tiles, std::span<const size_t> nets);
  void keep_change(std::span<const int32_t> tiles);

 private:
  struct LinkEntry {
    int64_t bytes = 0;
    /// What the move in hand adds.
    int64_t more = 0;
    double price = 0;
    float flit_cycles = 1;
    /// A link between dies takes several times the energy and the delay of one on a die.
    float length = 1;
  };

  double price(const LinkEntry& link, int64_t bytes) const;
  const Topology::Headings& headings_from(int32_t source);
  void trace(const Net& net, std::vector<int32_t>& links);

  const std::vector<Net>& nets_;
  const Topology& topology_;
  MeshSize mesh_;
  /// By MeshSize::index: a place's router, and where that is.
  std::vector<int32_t> routers_;
  std::vector<Position> positions_;
  std::vector<int32_t> routers_of_tiles_;
  std::vector<Topology::Headings> headings_;
  /// By the router that a link enters, and its heading; then those of the second mesh.
  std::vector<LinkEntry> links_;
  std::vector<std::vector<int32_t>> trees_;
  double per_busy_ = 0;

  /// The move in hand: its nets, and their new links end to end.
  std::vector<std::pair<size_t, size_t>> moved_;
  std::vector<int32_t> new_links_;
  /// What it adds to each of the first `changed_` links. It has room for all of them.
  std::vector<std::pair<int32_t, int64_t>> changes_;
  size_t changed_ = 0;
  /// A router is in the tree in hand only if it carries the latest mark, so nothing need be cleared.
  std::vector<int64_t> marks_;
  int64_t mark_ = 0;
};

}  // namespace tilecast
