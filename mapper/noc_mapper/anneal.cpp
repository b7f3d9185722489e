// Simulated annealing, with the range limiter of VPR (Betz and Rose, 1997). It takes only square roots from
// libm, so a seed gives the same placement on every machine.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

#include "mapper/noc_mapper/placement.hpp"
#include "support/interrupt.hpp"
#include "support/random.hpp"

namespace tilecast {
namespace {

/// Moves for each tile. A large model gets fewer, so that the pins visited grow only with the root of its
/// size.
constexpr int64_t kMovesPerUnit = 12000;
constexpr double kPinVisitsPerRoot = 12e6;
constexpr int64_t kQuickShare = 8;
/// The first temperature, over the bytes of the heaviest net.
constexpr double kHeat = 0.7;
constexpr double kCooling = 0.9;
constexpr double kWantedAcceptance = 0.44;
/// A larger merge is priced as a multicast from its root, which takes linear time.
constexpr size_t kMostSpanningPins = 10;

class Annealer {
 public:
  /// A net's length is measured on the plane to which `spot_of` takes each place. It keeps rows and columns
  /// in order.
  template <class Spot>
  Annealer(Layout& layout, const std::vector<Net>& nets, MeshSize mesh, uint64_t seed, const Spot& spot_of)
      : layout_(layout),
        places_(layout.places),
        nets_(nets),
        mesh_(mesh),
        random_(seed),
        units_(std::ssize(layout.movable)),
        occupants_(mesh.routers()),
        nets_of_(places_.size()),
        columns_(spot_of(Position{mesh.width - 1, 0}).x + 1),
        net_marks_(nets.size()) {
    for (int32_t place = 0; place < mesh.routers(); ++place) plane_.push_back(spot_of(mesh.position(place)));
    for (const Position at : places_) spots_.push_back(spot_of(at));
    for (const int32_t unit : layout.movable) occupants_[mesh.index(places_[unit])] = unit;
    for (int32_t place = 0; place < mesh.routers(); ++place)
      of_type_[layout.types[place]].push_back(mesh.position(place));
    for (size_t net = 0; net < nets.size(); ++net) {
      costs_.push_back(cost_of(nets[net]));
      for (const int32_t pin : nets[net].pins) nets_of_[pin].push_back(net);
    }
  }

  void run(Effort effort) {
    const std::vector<Position> start = places_;
    const int64_t start_cost = total_cost();
    const auto [lightest, heaviest] = std::ranges::minmax(nets_, {}, &Net::bytes);
    std::vector<double> temperatures = {kHeat * static_cast<double>(heaviest.bytes)};
    while (temperatures.back() > static_cast<double>(lightest.bytes) / 8)
      temperatures.push_back(temperatures.back() * kCooling);
    int64_t visits = 0;
    for (const Net& net : nets_) visits += 2 * std::ssize(net.pins) * std::ssize(net.pins);
    const auto most_visits = static_cast<int64_t>(kPinVisitsPerRoot * std::sqrt(static_cast<double>(units_)));
    const int64_t moves = ceil_div(std::min(kMovesPerUnit * units_, most_visits * units_ / visits + 1),
                                   std::ssize(temperatures) * (effort == Effort::kQuick ? kQuickShare : 1));
    const double widest = std::max(mesh_.width, mesh_.height);
    double range = widest;
    for (const double temperature : temperatures) {
      check_interrupt();
      int64_t accepted = 0;
      for (int64_t move = 0; move < moves; ++move)
        accepted += try_move(temperature, static_cast<int32_t>(range)) ? 1 : 0;
      range = std::clamp(
          range * (1 - kWantedAcceptance + static_cast<double>(accepted) / static_cast<double>(moves)),
          std::min(2.0, widest), widest);
    }
    if (total_cost() > start_cost) places_ = start;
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
  int64_t total_cost() const { return std::accumulate(costs_.begin(), costs_.end(), int64_t{0}); }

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

  void exchange_tiles(Position a, Position b) {
    std::swap(occupants_[mesh_.index(a)], occupants_[mesh_.index(b)]);
    for (const Position at : {a, b}) {
      if (const auto unit = occupants_[mesh_.index(at)]) {
        places_[*unit] = at;
        spots_[*unit] = plane_[mesh_.index(at)];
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
    const int64_t change = change_at(std::array{from, to});
    // The first terms of e^x.
    const double x = static_cast<double>(change) / temperature;
    if (change > 0 && random_.unit() * (1 + x * (1 + x / 2 * (1 + x / 3 * (1 + x / 4 * (1 + x / 5))))) >= 1) {
      exchange_tiles(from, to);
      return false;
    }
    keep_change();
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
    keep_change();
    return true;
  }

  /// Of the total cost, now that the tiles at these places have moved.
  int64_t change_at(std::span<const Position> places) {
    const int64_t move = ++mark_;
    int64_t change = 0;
    changed_.clear();
    for (const Position at : places) {
      const std::optional<int32_t> unit = occupants_[mesh_.index(at)];
      if (!unit) continue;
      for (const size_t net : nets_of_[*unit]) {
        if (std::exchange(net_marks_[net], move) != move)
          change += changed_.emplace_back(net, cost_of(nets_[net])).second - costs_[net];
      }
    }
    return change;
  }

  void keep_change() {
    for (const auto& [net, cost] : changed_) costs_[net] = cost;
  }

  struct Column {
    int64_t mark = 0;
    int32_t top = 0;
    int32_t bottom = 0;
  };

  const Layout& layout_;
  std::vector<Position>& places_;
  /// The spots of those places, and of all by MeshSize::index.
  std::vector<Position> spots_;
  std::vector<Position> plane_;
  const std::vector<Net>& nets_;
  MeshSize mesh_;
  Random random_;
  int64_t units_;
  std::vector<std::optional<int32_t>> occupants_;
  std::map<int32_t, std::vector<Position>> of_type_;
  std::vector<std::vector<size_t>> nets_of_;
  std::vector<int64_t> costs_;
  std::vector<std::pair<size_t, int64_t>> changed_;
  /// An entry is current only if it carries the latest mark, so nothing need be cleared.
  int64_t mark_ = 0;
  std::vector<Column> columns_;
  std::vector<int64_t> net_marks_;
};

}  // namespace

void anneal(Layout& layout, const std::vector<Net>& nets, const Topology& topology, uint64_t seed,
            Effort effort) {
  if (nets.empty() || layout.movable.empty()) return;
  if (topology.has_dies()) {
    const auto die_of = [&](Position at) { return topology.die_of(at); };
    Annealer(layout, nets, topology.mesh(), seed, die_of).run(effort);
    Annealer(layout, nets, topology.mesh(), seed, die_of).arrange_dies(topology);
  }
  Annealer(layout, nets, topology.mesh(), seed, [&](Position at) { return topology.spot(at); }).run(effort);
}

}  // namespace tilecast
