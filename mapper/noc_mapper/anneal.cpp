// Simulated annealing, with the range limiter of VPR (Betz and Rose, 1997). It takes only square roots from
// libm, so a seed gives the same placement on every machine.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>

#include "mapper/noc_mapper/link_prices.hpp"
#include "mapper/noc_mapper/net_lengths.hpp"
#include "mapper/noc_mapper/placement.hpp"
#include "support/interrupt.hpp"
#include "support/random.hpp"

namespace tilecast {
namespace {

/// Moves for each tile. A large model gets fewer, so that the pins visited grow only with the root of its
/// size.
constexpr int64_t kMovesPerUnit = 12000;
constexpr double kPinVisitsPerRoot = 12e6;
constexpr double kLinkVisitsPerRoot = 4e6;
/// The first temperature, over the bytes of the heaviest net.
constexpr double kHeat = 0.7;
/// The first and last ones of the second anneal, which must not melt what the first has found.
constexpr double kReliefHeat = 0.4;
constexpr double kReliefChill = 0.02;
constexpr double kCooling = 0.9;
constexpr double kWantedAcceptance = 0.44;

/// Over the moves of an anneal at full effort.
double share_of_moves(Effort effort) {
  constexpr std::array kShares = {0.125, 1.0, 4.0};
  return kShares.at(static_cast<size_t>(effort));
}

std::vector<double> cooling(double first, double last) {
  std::vector<double> temperatures = {first};
  while (temperatures.back() > last) temperatures.push_back(temperatures.back() * kCooling);
  return temperatures;
}

/// `Prices` is NetLengths or LinkPrices.
template <class Prices>
class Annealer {
 public:
  Annealer(Layout& layout, const std::vector<Net>& nets, MeshSize mesh, uint64_t seed, Prices& prices)
      : layout_(layout),
        places_(layout.places),
        prices_(prices),
        mesh_(mesh),
        random_(seed),
        units_(std::ssize(layout.movable)),
        occupants_(mesh.routers()),
        nets_of_(places_.size()),
        net_marks_(nets.size()) {
    for (const int32_t unit : layout.movable) occupants_[mesh.index(places_[unit])] = unit;
    for (int32_t place = 0; place < mesh.routers(); ++place)
      of_type_[layout.types[place]].push_back(mesh.position(place));
    for (size_t net = 0; net < nets.size(); ++net) {
      if (!Prices::needs_telling(nets[net])) continue;
      for (const int32_t pin : nets[net].pins) nets_of_[pin].push_back(net);
    }
  }

  /// Gives how far the moves of the next temperature should go.
  double run(double temperature, int64_t moves, double range) {
    check_interrupt();
    int64_t accepted = 0;
    for (int64_t move = 0; move < moves; ++move)
      accepted += try_move(temperature, static_cast<int32_t>(range)) ? 1 : 0;
    const double widest = std::max(mesh_.width, mesh_.height);
    return std::clamp(
        range * (1 - kWantedAcceptance + static_cast<double>(accepted) / static_cast<double>(moves)),
        std::min(2.0, widest), widest);
  }

  /// Exchanges all tiles of two near dies, for as long as that helps. Tile by tile, a group would have to
  /// part first.
  void arrange_dies(const Topology& topology) {
    constexpr int32_t kFarthest = 3;
    const MeshSize dies = topology.dies();
    for (bool has_gained = true; has_gained;) {
      check_interrupt();
      has_gained = false;
      for (int32_t first = 0; first < dies.routers(); ++first) {
        for (int32_t second = first + 1;
             second < std::min(dies.routers(), first + kFarthest * dies.width + 1); ++second) {
          if (distance(dies.position(first), dies.position(second)) <= kFarthest)
            has_gained = try_dies(topology.die(), dies.position(first), dies.position(second)) || has_gained;
        }
      }
    }
  }

 private:
  void exchange_tiles(Position a, Position b) {
    std::swap(occupants_[mesh_.index(a)], occupants_[mesh_.index(b)]);
    for (const Position at : {a, b}) {
      if (const auto unit = occupants_[mesh_.index(at)]) {
        places_[*unit] = at;
        prices_.put(*unit, mesh_.index(at));
      }
    }
  }

  bool try_move(double temperature, int32_t range) {
    const Position from = places_[layout_.movable[random_.below(units_)]];
    const auto near = [&](int32_t at, int32_t size) {
      return static_cast<int32_t>(random_.between(std::max(0, at - range), std::min(size - 1, at + range)));
    };
    Position to = {near(from.x, mesh_.width), near(from.y, mesh_.height)};
    // A type may have few places, and none of them near.
    if (const int32_t type = layout_.types[mesh_.index(from)]; layout_.types[mesh_.index(to)] != type)
      to = of_type_[type][random_.below(std::ssize(of_type_[type]))];
    if (layout_.barred[mesh_.index(to)]) return false;
    exchange_tiles(from, to);
    const double change = change_at(std::array{from, to});
    // The first terms of e^x.
    const double x = change / temperature;
    if (change > 0 && random_.unit() * (1 + x * (1 + x / 2 * (1 + x / 3 * (1 + x / 4 * (1 + x / 5))))) >= 1) {
      exchange_tiles(from, to);
      return false;
    }
    prices_.keep_change(moved_tiles_);
    return true;
  }

  bool try_dies(MeshSize die, Position first, Position second) {
    std::vector<Position> pairs;
    for (int32_t place = 0; place < die.routers(); ++place) {
      const Position within = die.position(place);
      const Position a = {first.x * die.width + within.x, first.y * die.height + within.y};
      const Position b = {second.x * die.width + within.x, second.y * die.height + within.y};
      if (mesh_.contains(a) && mesh_.contains(b) && !layout_.barred[mesh_.index(a)] &&
          !layout_.barred[mesh_.index(b)] && layout_.types[mesh_.index(a)] == layout_.types[mesh_.index(b)])
        pairs.insert(pairs.end(), {a, b});
    }
    const auto exchange_all = [&] {
      for (size_t pair = 0; pair < pairs.size(); pair += 2) exchange_tiles(pairs[pair], pairs[pair + 1]);
    };
    exchange_all();
    if (change_at(pairs) >= 0) {
      exchange_all();
      return false;
    }
    prices_.keep_change(moved_tiles_);
    return true;
  }

  /// Of the total cost, now that the tiles at these places have moved.
  double change_at(std::span<const Position> places) {
    ++mark_;
    moved_tiles_.clear();
    moved_.clear();
    for (const Position at : places) {
      const std::optional<int32_t> unit = occupants_[mesh_.index(at)];
      if (!unit) continue;
      moved_tiles_.push_back(*unit);
      for (const size_t net : nets_of_[*unit]) {
        if (std::exchange(net_marks_[net], mark_) != mark_) moved_.push_back(net);
      }
    }
    return prices_.change(moved_tiles_, moved_);
  }

  const Layout& layout_;
  std::vector<Position>& places_;
  Prices& prices_;
  MeshSize mesh_;
  Random random_;
  int64_t units_;
  std::vector<std::optional<int32_t>> occupants_;
  std::map<int32_t, std::vector<Position>> of_type_;
  std::vector<std::vector<size_t>> nets_of_;
  std::vector<int32_t> moved_tiles_;
  std::vector<size_t> moved_;
  /// A net is among those only if it carries the latest mark, so nothing need be cleared.
  int64_t mark_ = 0;
  std::vector<int64_t> net_marks_;
};

template <class Spot>
void shorten_nets(Layout& layout, const std::vector<Net>& nets, MeshSize mesh, uint64_t seed, Effort effort,
                  const Spot& spot_of) {
  NetLengths lengths(layout, nets, mesh, spot_of);
  const std::vector<Position> start = layout.places;
  const double start_cost = lengths.total();
  const auto [lightest, heaviest] = std::ranges::minmax(nets, {}, &Net::bytes);
  const std::vector<double> temperatures =
      cooling(kHeat * static_cast<double>(heaviest.bytes), static_cast<double>(lightest.bytes) / 8);
  int64_t visits = 0;
  for (const Net& net : nets) visits += 2 * std::ssize(net.pins) * std::ssize(net.pins);
  const int64_t units = std::ssize(layout.movable);
  const auto most_visits = static_cast<int64_t>(kPinVisitsPerRoot * std::sqrt(static_cast<double>(units)));
  const auto moves = static_cast<int64_t>(
      std::ceil(static_cast<double>(std::min(kMovesPerUnit * units, most_visits * units / visits + 1)) *
                share_of_moves(effort) / static_cast<double>(temperatures.size())));
  Annealer annealer(layout, nets, mesh, seed, lengths);
  double range = std::max(mesh.width, mesh.height);
  for (const double temperature : temperatures) range = annealer.run(temperature, moves, range);
  if (lengths.total() > start_cost) layout.places = start;
}

}  // namespace

void anneal(Layout& layout, const std::vector<Net>& nets, const Topology& topology, uint64_t seed,
            Effort effort) {
  if (nets.empty() || layout.movable.empty()) return;
  const MeshSize mesh = topology.mesh();
  if (topology.has_dies()) {
    const auto die_of = [&](Position at) { return topology.die_of(at); };
    shorten_nets(layout, nets, mesh, seed, effort, die_of);
    NetLengths crossings(layout, nets, mesh, die_of);
    Annealer(layout, nets, mesh, seed, crossings).arrange_dies(topology);
  }
  shorten_nets(layout, nets, mesh, seed, effort, [&](Position at) { return topology.spot(at); });
}

void relieve_links(Layout& layout, const std::vector<Net>& nets, const Topology& topology,
                   double crowded_bytes, uint64_t seed, Effort effort) {
  // Where links are missing, a table of ways is kept for each router.
  constexpr int32_t kMostRoutersWithDetours = 4096;
  if (nets.empty() || layout.movable.empty() ||
      (!topology.is_whole() && topology.mesh().routers() > kMostRoutersWithDetours))
    return;
  LinkPrices prices(layout, nets, topology);
  if (topology.is_whole() && layout.pressed.empty() && prices.busiest() <= crowded_bytes) return;
  const Layout start = layout;
  const auto units = static_cast<double>(layout.movable.size());
  const auto heaviest = static_cast<double>(std::ranges::max(nets, {}, &Net::bytes).bytes);
  const std::vector<double> temperatures = cooling(kReliefHeat * heaviest, kReliefChill * heaviest);
  const double visits_per_move = 2 * static_cast<double>(prices.pin_links()) / units;
  const auto moves = static_cast<int64_t>(
      std::ceil(std::min(kMovesPerUnit * units / 4, kLinkVisitsPerRoot * std::sqrt(units) / visits_per_move) *
                share_of_moves(effort) / static_cast<double>(temperatures.size())));
  Annealer annealer(layout, nets, topology.mesh(), seed, prices);
  // If links must be busier than that, it is still the busiest that are to be relieved.
  constexpr double kBusyOfBusiest = 0.7;
  double busy = std::max(crowded_bytes, kBusyOfBusiest * prices.busiest());
  double range = 3;
  for (const double temperature : temperatures) {
    busy = std::max(crowded_bytes, std::min(busy, kBusyOfBusiest * prices.busiest()));
    prices.set_busy(busy);
    range = annealer.run(temperature, moves, range);
  }
  LinkPrices before(start, nets, topology);
  before.set_busy(busy);

  if (prices.total() > before.total()) layout.places = start.places;
}

}  // namespace tilecast
