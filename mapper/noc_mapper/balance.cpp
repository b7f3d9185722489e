// Rip up and reroute, with a price on each link that rises with its load. All routes of a stage keep to one
// turn model (Glass and Ni, 1992), or to the topology's rule if it lacks links. Either leaves no cycle of
// channel dependencies.
#include <array>
#include <queue>

#include "mapper/noc_mapper/routing.hpp"
#include "program/measurements.hpp"
#include "program/model/margins.hpp"

namespace tilecast {
namespace {

constexpr int kPasses = 2;

/// A packet goes towards `side` only at the start of its way, or only at the end.
struct TurnModel {
  Side side;
  bool comes_first;

  /// `heading` is kLocal at the sender's router.
  bool allows(Side heading, Side next) const {
    if (heading == kLocal || heading == next) return true;
    return next != opposite(heading) && (comes_first ? next : heading) != side;
  }
};

/// The four that allow every XY route.
constexpr std::array<TurnModel, 4> kTurnModels = {
    {{kWest, true}, {kEast, true}, {kNorth, false}, {kSouth, false}}};

class Balancer {
 public:
  Balancer(const Stage& stage, const Topology& topology, double pace, TurnModel turns,
           const std::vector<Position>& pressed)
      : stage_(stage),
        topology_(topology),
        mesh_(topology.mesh()),
        noc_(topology.noc()),
        turns_(turns),

        loads_(static_cast<size_t>(mesh_.routers()) * kSides * noc_.meshes()),
        tolls_(loads_.size()),
        routers_(mesh_.routers()),
        states_(static_cast<size_t>(mesh_.routers()) * kSides) {
    for (const Position at : pressed)
      std::fill_n(tolls_.begin() + mesh_.port_index(at, kEast), kLocal, kPressedToll);
    for (const FlowId id : stage.flows.ids()) {
      routes_.push_back(stage.flows[id].route);
      carry(id, 1);
      order_.push_back(id);
    }
    ceiling_ = std::ranges::max(loads_);
    busy_ = std::max({1.0, 0.8 * static_cast<double>(ceiling_), pace / 2 / noc_.byte_cycles(false)});
    std::ranges::stable_sort(order_, std::greater<>(),
                             [&](FlowId id) { return stage.flows[id].bytes_per_frame(); });
  }

  void run() {
    for (int pass = 0; pass < kPasses; ++pass) {
      for (const FlowId id : order_) {
        if (routes_[id].size() > 2) reroute(id);
      }
    }
  }

  double cost() const {
    double sum = 0;
    for (size_t link = 0; link < loads_.size(); ++link)
      sum += link_cost(loads_[link]) + tolls_[link] * static_cast<double>(loads_[link]);
    return sum;
  }
  const IdVector<FlowId, Route>& routes() const { return routes_; }

 private:
  /// Entries hold only while they carry the present mark, so nothing need be cleared.
  struct RouterState {
    int64_t in_tree = 0;
    int64_t wanted = 0;
    Side heading = kLocal;
    uint8_t sides = 0;
  };
  /// A router, as reached by a packet with one heading.
  struct SearchState {
    int64_t mark = 0;
    double cost = 0;
    int32_t from = 0;
  };

  double link_cost(int64_t load) const {
    const double share = static_cast<double>(load) / busy_;
    return static_cast<double>(load) * (1 + share * share * share);
  }
  /// What the flow in hand adds to a link's load.
  int64_t load_on(int32_t link) const {
    return topology_.has_dies() ? bytes_ * topology_.link(attachment_at(mesh_, link)).flit_cycles : bytes_;
  }
  double price(int32_t link) const {
    return link_cost(loads_[first_link_ + link] + load_on(link)) - link_cost(loads_[first_link_ + link]) +
           tolls_[first_link_ + link] * static_cast<double>(load_on(link));
  }

  bool allows(Position at, Side heading, Side next) const {
    if (topology_.is_whole()) return turns_.allows(heading, next);
    if (!topology_.works({at, next})) return false;
    return heading == kLocal ||
           (next != opposite(heading) &&
            !(topology_.leads_to_root({at, opposite(heading)}) && topology_.leads_to_root({at, next})));
  }

  template <class Visit>
  void for_each_link(const Route& route, Visit&& visit) const {
    for_each_exit(route, [&](Position router, Side side) {
      if (mesh_.has_link(router, side)) visit(mesh_.port_index(router, side));
    });
  }

  void carry(FlowId id, int64_t sign) {
    bytes_ = stage_.flows[id].bytes_per_frame();
    first_link_ = stage_.flows[id].mesh_number(noc_) * mesh_.routers() * kSides;
    for_each_link(routes_[id], [&](int32_t link) { loads_[first_link_ + link] += sign * load_on(link); });
  }

  double price(const Route& route) const {
    double sum = 0;
    for_each_link(route, [&](int32_t link) { sum += price(link); });
    return sum;
  }

  void reroute(FlowId id) {
    carry(id, -1);
    std::optional<Route> route = grow_tree(routes_[id]);
    if (route && price(*route) < price(routes_[id])) routes_[id] = std::move(*route);
    carry(id, 1);
  }

  /// Joins the cheapest end to the tree, again and again (Takahashi and Matsuyama, 1980). It stays within one
  /// router of the box round the ends. Absent if the tree has walled an end off.
  std::optional<Route> grow_tree(const Route& old) {
    const Position source = old.front().router;
    tree_mark_ = ++mark_;
    low_ = high_ = source;
    std::vector<Attachment> ends;
    int64_t missing = 0;
    for_each_exit(old, [&](Position at, Side side) {
      if (mesh_.has_link(at, side)) return;
      ends.push_back({at, side});
      at = mesh_.router_of(at);
      missing +=
          std::exchange(routers_[mesh_.index(at)].wanted, tree_mark_) != tree_mark_ && at != source ? 1 : 0;
      low_ = {std::min(low_.x, at.x), std::min(low_.y, at.y)};
      high_ = {std::max(high_.x, at.x), std::max(high_.y, at.y)};
    });
    tree_.clear();
    join(mesh_.index(source), kLocal);
    for (; missing > 0; --missing) {
      const std::optional<int32_t> end = nearest_end();
      if (!end || !join_path(*end)) return std::nullopt;
    }
    for (const Attachment end : ends)
      routers_[mesh_.index(mesh_.router_of(end.router))].sides |= 1U << mesh_.port_to(end);
    return route_of_sides(mesh_, source, [&](Position at) { return routers_[mesh_.index(at)].sides; });
  }

  void join(int32_t router, Side heading) {
    routers_[router] = {
        .in_tree = tree_mark_, .wanted = routers_[router].wanted, .heading = heading, .sides = 0};
    tree_.push_back(router);
  }

  /// False if the path crosses itself.
  bool join_path(int32_t state) {
    const int32_t from = states_[state].from;
    if (from == state) return true;
    if (!join_path(from) || routers_[state / kSides].in_tree == tree_mark_) return false;
    routers_[from / kSides].sides |= 1U << (state % kSides);
    join(state / kSides, static_cast<Side>(state % kSides));
    return true;
  }

  /// Dijkstra's algorithm, from the whole tree at once.
  std::optional<int32_t> nearest_end() {
    using Entry = std::pair<double, int32_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
    const int64_t search = ++mark_;
    const Position span = mesh_.span();
    const auto expand = [&](int32_t state) {
      const Position at = mesh_.position(state / kSides);
      for (const Side side : {kEast, kWest, kSouth, kNorth}) {
        const Position to = mesh_.across(at, side);
        const int32_t link = mesh_.port_index(at, side);
        if (!mesh_.contains(to) || to.x < low_.x - span.x || to.x > high_.x + span.x ||
            to.y < low_.y - span.y || to.y > high_.y + span.y ||
            !allows(at, static_cast<Side>(state % kSides), side) ||
            routers_[mesh_.index(to)].in_tree == tree_mark_ ||
            loads_[first_link_ + link] + load_on(link) > ceiling_)
          continue;
        const double cost = states_[state].cost + price(link);
        SearchState& next = states_[mesh_.port_index(to, side)];
        if (next.mark == search && next.cost <= cost) continue;
        next = {search, cost, state};
        open.emplace(cost, mesh_.port_index(to, side));
      }
    };
    for (const int32_t router : tree_) {
      const int32_t state = router * kSides + routers_[router].heading;
      states_[state] = {.mark = search, .cost = 0, .from = state};
      expand(state);
    }
    while (!open.empty()) {
      const auto [cost, state] = open.top();
      open.pop();
      if (routers_[state / kSides].wanted == tree_mark_) return state;
      if (cost == states_[state].cost) expand(state);
    }
    return std::nullopt;
  }

  const Stage& stage_;
  const Topology& topology_;
  MeshSize mesh_;
  const NocConfig& noc_;
  TurnModel turns_;

  IdVector<FlowId, Route> routes_;
  std::vector<FlowId> order_;
  /// In bytes for each frame, times the cycles of a flit. A link costs twice as much for each byte at
  /// `busy_`, and none may pass `ceiling_`.
  std::vector<int64_t> loads_;
  std::vector<double> tolls_;
  double busy_ = 1;
  int64_t ceiling_ = 0;

  /// The flow that is being routed.
  int64_t bytes_ = 0;
  int32_t first_link_ = 0;
  Position low_;
  Position high_;
  std::vector<int32_t> tree_;
  int64_t tree_mark_ = 0;
  int64_t mark_ = 0;
  std::vector<RouterState> routers_;
  std::vector<SearchState> states_;
};

}  // namespace

void balance_routes(Stage& stage, const Topology& topology, double pace, bool shares_mesh,
                    const std::vector<Position>& pressed) {
  IdVector<FlowId, Route> best;
  double least = 0;
  for (const TurnModel turns : kTurnModels) {
    Balancer balancer(stage, topology, pace, turns, pressed);
    balancer.run();
    if (!best.empty() && balancer.cost() >= least) continue;
    least = balancer.cost();
    best = balancer.routes();
    if (shares_mesh || !topology.is_whole()) break;
  }
  for (const FlowId id : stage.flows.ids()) stage.flows[id].route = std::move(best[id]);
}

}  // namespace tilecast
