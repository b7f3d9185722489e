#include "arch/topology/topology.hpp"

#include "support/error.hpp"
#include "support/random.hpp"

namespace tilecast {
namespace {

int32_t die_side(std::optional<int64_t> given, int32_t whole, int32_t span, const char* key) {
  require(given.value_or(whole) >= whole || given.value_or(0) % span == 0,
          "chiplets.{} is {}, which would cut through routers that tiles share; make it even", key,
          given.value_or(0));
  return static_cast<int32_t>(std::min<int64_t>(given.value_or(whole), whole));
}

}  // namespace

Link link_between_dies(const NocConfig& noc, const ChipletConfig& chiplets) {
  Link link{.cycles = chiplets.link_cycles, .flit_cycles = ceil_div(noc.link_bits, chiplets.link_bits)};
  link.vc_depth =
      chiplets.vc_depth.value_or(std::max(noc.vc_depth, ceil_div(link.credit_loop(noc), link.flit_cycles)));
  require(link.vc_depth >= noc.vc_depth,
          "chiplets.vc_depth is {}, but a multicast needs the {} of noc.vc_depth; raise it", link.vc_depth,
          noc.vc_depth);
  return link;
}

bool is_faulty(const FaultConfig& faults, Attachment tile_or_link) {
  const auto [at, side] = tile_or_link;
  return Random(faults.seed).branch((at.y * kMaxMeshSide + at.x) * kSides + side).unit() <
         (side == kLocal ? faults.tiles : faults.links);
}

Topology::Topology(MeshSize mesh, NocConfig noc, const ChipletConfig& chiplets, const FaultConfig& faults,
                   Position root)
    : mesh_{mesh.width, mesh.height, static_cast<int32_t>(noc.tiles_per_router)},
      noc_(std::move(noc)),
      die_{die_side(chiplets.width, mesh.width, mesh_.span().x, "width"),
           die_side(chiplets.height, mesh.height, mesh_.span().y, "height")},
      dies_{(mesh.width + die_.width - 1) / die_.width, (mesh.height + die_.height - 1) / die_.height},
      link_{.cycles = noc_.link_cycles, .vc_depth = noc_.vc_depth},
      die_link_(link_between_dies(noc_, chiplets)) {
  for (const DeadLink& dead : noc_.dead_links) set_state(link_named(dead), LinkState::kDead);
  if (faults.links > 0 || chiplets.links) {
    for (const Attachment at : links()) {
      if (is_faulty(faults, at)) set_state(at, LinkState::kDead);
      if (joins_dies(at) && !is_built(at, chiplets.links.value_or(kMaxMeshSide)))
        set_state(at, LinkState::kNotBuilt);
    }
  }
  if (!is_whole()) find_levels(mesh_.router_of(root));
}

void Topology::set_state(Attachment at, LinkState state) {
  states_.resize(static_cast<size_t>(mesh_.routers()) * kSides, LinkState::kWorking);
  states_[mesh_.port_index(at.router, at.side)] = state;
  states_[mesh_.port_index(mesh_.across(at.router, at.side), opposite(at.side))] = state;
}

Attachment Topology::link_named(const DeadLink& dead) const {
  const std::string name =
      fmt::format("noc.dead_links: {} and {}", position_text(dead.from), position_text(dead.to));
  require(mesh_.contains(dead.from) && mesh_.contains(dead.to), "{} are not both on the mesh of {}x{}", name,
          mesh_.width, mesh_.height);
  const Position from = mesh_.router_of(dead.from);
  const Position to = mesh_.router_of(dead.to);
  require(from != to, "{} have the same router, so no link joins them", name);
  const Side side = xy_step(from, to);
  require(mesh_.across(from, side) == to, "{} are not neighbours, so no link joins them", name);
  return {from, side};
}

/// The links of one edge of a die lie in the middles of as many equal parts of it.
bool Topology::is_built(Attachment at, int64_t links) const {
  const auto along = [&](Position place) { return at.side == kEast ? place.y : place.x; };
  const int32_t size = along({die_.width, die_.height});
  const int32_t first = along(at.router) / size * size;
  const int64_t routers =
      ceil_div(std::min(size, along({mesh_.width, mesh_.height}) - first), along(mesh_.span()));
  const int64_t count = std::min(links, routers);
  for (int64_t part = 0; part < count; ++part) {
    if (first + (2 * part + 1) * routers / (2 * count) * along(mesh_.span()) == along(at.router)) return true;
  }
  return false;
}

std::vector<Attachment> Topology::links() const {
  std::vector<Attachment> all;
  for (int32_t place = 0; place < mesh_.routers(); ++place) {
    for (const Side side : {kEast, kSouth}) {
      if (mesh_.has_link(mesh_.position(place), side)) all.push_back({mesh_.position(place), side});
    }
  }
  return all;
}

std::vector<Attachment> Topology::built_die_links() const {
  if (!has_dies()) return {};
  std::vector<Attachment> all = links();
  std::erase_if(all, [&](Attachment at) { return !joins_dies(at) || state(at) == LinkState::kNotBuilt; });
  return all;
}

Way Topology::shortest_way(Position from, Position to) const {
  const Position a = mesh_.router_of(from);
  const Position b = mesh_.router_of(to);
  const auto links_from = [&](Position at) {
    return std::abs(at.x - b.x) / mesh_.span().x + std::abs(at.y - b.y) / mesh_.span().y;
  };
  if (!has_dies()) return {.links = links_from(a)};
  const Position corner = {die_of(b).x * die_.width, die_of(b).y * die_.height};
  const Position nearest = mesh_.router_of({std::clamp(a.x, corner.x, corner.x + die_.width - 1),
                                            std::clamp(a.y, corner.y, corner.y + die_.height - 1)});
  return {.links = links_from(a),
          .crossings = distance(die_of(a), die_of(b)),
          .last_links = links_from({nearest.y == a.y ? nearest.x : b.x, nearest.y})};
}

int64_t Topology::flit_delay(Way way) const {
  return (way.links - way.crossings) * link_.cycles +
         way.crossings * (die_link_.cycles + die_link_.flit_cycles - 1);
}

int64_t Topology::grant_cycles(Way way) const {
  return noc_.grant_cycles(way.links - way.crossings) + way.crossings * die_link_.cycles;
}

int64_t Topology::crossings(const Route& route) const {
  int64_t count = 0;
  for_each_exit(route, [&](Position router, Side side) { count += joins_dies({router, side}) ? 1 : 0; });
  return count;
}

Position Topology::spot(Position tile) const {
  // Such a link takes several times a hop's energy and delay, and the narrower it is, the sooner it is full.
  const auto extra = static_cast<int32_t>(std::min<int64_t>(64, 4 * (die_link_.flit_cycles + 1)));
  const Position die = die_of(tile);
  return {tile.x / mesh_.span().x + extra * die.x, tile.y / mesh_.span().y + extra * die.y};
}

}  // namespace tilecast
