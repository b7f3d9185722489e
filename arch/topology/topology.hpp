// The links of a mesh: how fast each is, which of them work, and a way over those between any two places.
#pragma once

#include "arch/arch.hpp"

namespace tilecast {

struct Link {
  /// For a flit's last bits, or a credit, to cross it; and from one flit to the next.
  int64_t cycles = 1;
  int64_t flit_cycles = 1;
  /// Of each virtual channel at its far end.
  int64_t vc_depth = 1;

  /// From a flit's leaving a router until its credit can be used there again.
  int64_t credit_loop(const NocConfig& noc) const {
    return std::max<int64_t>(noc.router_cycles, 2) + 2 * cycles + flit_cycles;
  }
};

Link link_between_dies(const NocConfig& noc, const ChipletConfig& chiplets);

enum class LinkState : uint8_t { kWorking, kDead, kNotBuilt };

/// A way through the mesh: the links that it takes, how many of them join two dies, and how many come after
/// the last of those.
struct Way {
  int64_t links = 0;
  int64_t crossings = 0;
  int64_t last_links = 0;
};

class Topology {
 public:
  /// What has no way to the router at `root` is cut off. Refuses dies and dead links that do not suit the
  /// mesh.
  Topology(MeshSize mesh, NocConfig noc, const ChipletConfig& chiplets = {}, const FaultConfig& faults = {},
           Position root = {});

  MeshSize mesh() const { return mesh_; }
  const NocConfig& noc() const { return noc_; }

  /// The tiles of a whole die. Those at the east and south edges may have fewer.
  MeshSize die() const { return die_; }
  MeshSize dies() const { return dies_; }
  bool has_dies() const { return dies_.routers() > 1; }
  Position die_of(Position at) const { return {at.x / die_.width, at.y / die_.height}; }
  bool joins_dies(Attachment at) const {
    return has_dies() && mesh_.has_link(at.router, at.side) &&
           die_of(at.router) != die_of(mesh_.across(at.router, at.side));
  }
  const Link& die_link() const { return die_link_; }
  /// A port of a tile, a memory or the host is as fast as a link on a die.
  const Link& link(Attachment at) const { return joins_dies(at) ? die_link_ : link_; }

  /// Whether every link is there and works.
  bool is_whole() const { return states_.empty(); }
  /// For a side that leads to another router.
  LinkState state(Attachment at) const {
    return is_whole() ? LinkState::kWorking : states_[mesh_.port_index(at.router, at.side)];
  }
  bool works(Attachment at) const {
    return mesh_.has_link(at.router, at.side) && state(at) == LinkState::kWorking;
  }
  /// Each link once, by the router to its west or north.
  std::vector<Attachment> links() const;
  /// Those between dies that are built, dead or not.
  std::vector<Attachment> built_die_links() const;
  bool is_cut_off(Position at) const { return !is_whole() && level(mesh_.router_of(at)) == kUnreached; }

  /// Along x and then y, as if no link were missing.
  Way shortest_way(Position from, Position to) const;
  /// The time on its links alone, for one flit and for a grant of room.
  int64_t flit_delay(Way way) const;
  int64_t grant_cycles(Way way) const;
  /// A header's time in the routers and on the links of an idle mesh, and that from one flit to the next.
  int64_t header_cycles(Way way) const {
    return (way.links + 1) * noc_.router_cycles + noc_.link_cycles + flit_delay(way);
  }
  int64_t flit_gap(Way way) const { return way.crossings > 0 ? die_link_.flit_cycles : 1; }
  int64_t crossings(const Route& route) const;
  /// A tile's place on a plane where distance is links, and a link between dies counts as several.
  Position spot(Position tile) const;

  /// If the mesh is not whole, a packet that has once gone away from the root never goes towards it again.
  /// That leaves no cycle of channel dependencies (up*/down*: Schroeder et al., 1991).
  bool leads_to_root(Attachment link) const {
    return level(mesh_.across(link.router, link.side)) < level(link.router);
  }
  /// For each router, the direction in which packets from one source enter it. Empty if the mesh is whole.
  using Headings = std::vector<Side>;
  Headings headings_from(Position source) const;
  /// Along x and then y if the mesh is whole, and otherwise by those headings. No end may be cut off.
  Route route(Position from, const std::vector<Attachment>& ends, const Headings& headings) const;
  Route route(Position from, const std::vector<Attachment>& ends) const {
    return route(from, ends, headings_from(from));
  }

 private:
  static constexpr int32_t kUnreached = -1;

  int32_t level(Position router) const { return levels_[mesh_.index(router)]; }
  void set_state(Attachment at, LinkState state);
  Attachment link_named(const DeadLink& dead) const;
  bool is_built(Attachment at, int64_t links) const;
  void find_levels(Position root);

  MeshSize mesh_;
  NocConfig noc_;
  MeshSize die_;
  MeshSize dies_;
  Link link_;
  Link die_link_;
  /// By port, and each router's distance from the root. Both are empty if the mesh is whole.
  std::vector<LinkState> states_;
  std::vector<int32_t> levels_;
};

/// A fault's draw depends only on the seed and its place, so a higher chance adds to the faults of a lower
/// one.
bool is_faulty(const FaultConfig& faults, Attachment tile_or_link);

}  // namespace tilecast
