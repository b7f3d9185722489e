#include "sim/network/traffic.hpp"

#include <deque>
#include <map>

#include "sim/network/latencies.hpp"
#include "sim/network/network.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace tilecast {
namespace {

constexpr Cycle kNoMore = INT64_MAX;

/// The mesh, and the books on the packets that are created within `window`.
class Bench {
 public:
  Bench(const Topology& topology, Range window, const std::vector<bool>& in_use = {})
      : topology_(topology), mesh_(topology.mesh()), window_(window), network_(topology, 1, in_use) {}

  MeshSize mesh() const { return mesh_; }
  Network& network() { return network_; }
  Range window() const { return window_; }
  /// Senders that have yet to send a packet of the window, and such packets that are under way.
  int64_t unfinished() const { return busy_senders_ + under_way_; }
  void count_sender(int64_t change) { busy_senders_ += change; }

  /// A packet that routers can steer themselves has its creation cycle as its tag. One that carries a route
  /// has the complement of its slot.
  Packet launch(Cycle created, Position from, const std::vector<Attachment>& to, int32_t flits) {
    if (to.size() == 1 && topology_.is_whole()) {
      note_creation(created, idle_latency(topology_, topology_.shortest_way(from, to[0].router), flits),
                    flits);
      return {.route = nullptr, .to = to[0].router, .flits = flits, .tag = created};
    }
    if (spare_.empty()) {
      spare_.push_back(std::ssize(routed_));
      routed_.emplace_back();
    }
    const int64_t slot = spare_.back();
    spare_.pop_back();
    const auto [headings, is_new] = headings_.try_emplace(mesh_.router_of(from));
    if (is_new) headings->second = topology_.headings_from(from);
    routed_[slot] = {topology_.route(from, to, headings->second), created, std::ssize(to)};
    note_creation(created, last_idle_latency(routed_[slot].route, flits), flits);
    return {.route = routed_[slot].route.data(), .flits = flits, .tag = ~slot};
  }

  void land(int64_t tag, Cycle now) {
    if (tag < 0) {
      if (--routed_[~tag].receivers > 0) return;
      spare_.push_back(~tag);
    }
    const Cycle created = tag < 0 ? routed_[~tag].created : tag;
    if (!is_measured(created)) return;
    latencies_.add(now - created);
    --under_way_;
    creation_sum_ -= created;
    last_arrival_ = now;
  }

  /// Counts a packet that never left its sender's queue.
  void abandon(Cycle created, Cycle now) {
    if (!is_measured(created)) return;
    latencies_.add(now - created);
    ++abandoned_;
  }

  Cycle last_arrival() const { return last_arrival_; }

  TrafficResult result(Cycle now, Cycle cycles, const PortFlits& flits) {
    const int64_t launched = latencies_.count() - abandoned_ + under_way_;
    if (under_way_ > 0) latencies_.add(now - creation_sum_ / under_way_, under_way_);
    int64_t ejected = -flits.hops(mesh_);
    for (const int64_t count : flits.out) ejected += count;
    const double slots = static_cast<double>(mesh_.routers()) * static_cast<double>(cycles);
    return {
        .offered_rate = static_cast<double>(flits_sum_) / slots,
        .accepted_rate = static_cast<double>(ejected) / slots,
        .cycles = cycles,
        .packets = latencies_.count(),
        .undelivered = under_way_ + abandoned_,
        .mean_latency = latencies_.mean(),
        .median_latency = latencies_.percentile(0.5),
        .p99_latency = latencies_.percentile(0.99),
        .max_latency = latencies_.max(),
        .idle_latency = static_cast<double>(idle_sum_) / static_cast<double>(std::max<int64_t>(1, launched)),
        .flits = flits};
  }

 private:
  struct Routed {
    Route route;
    Cycle created = 0;
    int64_t receivers = 0;
  };

  bool is_measured(Cycle created) const { return created >= window_.begin && created < window_.end; }

  Cycle last_idle_latency(const Route& route, int32_t flits) const {
    std::vector<Way> ways(1);
    Cycle last = 0;
    for (size_t hop = 0; hop < route.size(); ++hop) {
      const Way way = ways[hop];
      last = std::max(last, idle_latency(topology_, way, flits));
      for (const Side side : {kEast, kWest, kSouth, kNorth}) {
        if (!route[hop].leaves_by(side)) continue;
        ways.push_back(topology_.joins_dies({route[hop].router, side})
                           ? Way{way.links + 1, way.crossings + 1, 0}
                           : Way{way.links + 1, way.crossings, way.last_links + 1});
      }
    }
    return last;
  }

  void note_creation(Cycle created, Cycle idle_cycles, int32_t flits) {
    if (!is_measured(created)) return;
    idle_sum_ += idle_cycles;
    flits_sum_ += flits;
    creation_sum_ += created;
    ++under_way_;
  }

  const Topology& topology_;
  MeshSize mesh_;
  std::map<Position, Topology::Headings> headings_;
  Range window_;
  Network network_;
  std::deque<Routed> routed_;
  std::vector<int64_t> spare_;
  Latencies latencies_;
  int64_t busy_senders_ = 0;
  int64_t under_way_ = 0;
  int64_t abandoned_ = 0;
  /// Of the creation cycles of the packets that are under way.
  int64_t creation_sum_ = 0;
  int64_t idle_sum_ = 0;
  int64_t flits_sum_ = 0;
  Cycle last_arrival_ = 0;
};

/// A node's queue is only the cycle at which its first packet is created: later ones are drawn when it has
/// left.
class Sender : public Terminal {
 public:
  Sender(Bench& bench, Position at) : bench_(bench), at_(at) {}

  void start() {
    id_ = bench_.network().attach({at_, kLocal}, *this);
    next_ = next_creation(-1);
    bench_.count_sender(next_ < bench_.window().end ? 1 : 0);
    if (next_ != kNoMore) bench_.network().poke(id_, next_);
  }

  std::optional<Packet> take(Cycle now) final {
    if (next_ > now) {
      if (next_ != kNoMore) bench_.network().poke(id_, next_);
      return std::nullopt;
    }
    const Cycle created = next_;
    const int32_t flits = describe(ends_);
    next_ = next_creation(created);
    if (created < bench_.window().end && next_ >= bench_.window().end) bench_.count_sender(-1);
    return bench_.launch(created, at_, ends_, flits);
  }

  void deliver(int64_t tag, Cycle now) final { bench_.land(tag, now); }

  void abandon_queue(Cycle now) {
    for (; next_ < bench_.window().end; next_ = next_creation(next_)) bench_.abandon(next_, now);
  }

 protected:
  virtual Cycle next_creation(Cycle last) = 0;
  /// The next packet's receivers, and its length.
  virtual int32_t describe(std::vector<Attachment>& ends) = 0;
  Position at() const { return at_; }
  MeshSize mesh() const { return bench_.mesh(); }

 private:
  Bench& bench_;
  Position at_;
  TerminalId id_;
  Cycle next_ = 0;
  std::vector<Attachment> ends_;
};

class RandomSender final : public Sender {
 public:
  RandomSender(Bench& bench, Position at, const SyntheticTraffic& traffic, int64_t flits, uint64_t seed)
      : Sender(bench, at),
        traffic_(traffic),
        flits_(static_cast<int32_t>(flits)),
        random_(seed),
        gap_scale_(1 / std::log1p(-traffic.rate / static_cast<double>(flits))) {}

 private:
  /// A coin toss each cycle, drawn as the geometric wait for the next head.
  Cycle next_creation(Cycle last) override {
    constexpr double kLongestGap = 1e15;
    return last + 1 + static_cast<Cycle>(std::min(kLongestGap, std::log(1 - random_.unit()) * gap_scale_));
  }

  Position anywhere() {
    return {static_cast<int32_t>(random_.below(mesh().width)),
            static_cast<int32_t>(random_.below(mesh().height))};
  }

  Position destination() {
    switch (traffic_.pattern) {
      case Pattern::kTranspose: return {at().y, at().x};
      case Pattern::kBitcomp: return {mesh().width - 1 - at().x, mesh().height - 1 - at().y};
      case Pattern::kNeighbour: return {(at().x + 1) % mesh().width, (at().y + 1) % mesh().height};
      case Pattern::kHotspot:
        return random_.unit() < traffic_.hotspot_share ? Position{mesh().width / 2, mesh().height / 2}
                                                       : anywhere();
      default: return anywhere();
    }
  }

  int32_t describe(std::vector<Attachment>& ends) override {
    ends.assign(1, {destination(), kLocal});
    while (traffic_.pattern == Pattern::kMulticast && std::ssize(ends) < traffic_.fanout) {
      const Attachment end{anywhere(), kLocal};
      if (std::ranges::find(ends, end) == ends.end()) ends.push_back(end);
    }
    return flits_;
  }

  const SyntheticTraffic& traffic_;
  int32_t flits_;
  Random random_;
  double gap_scale_;
};

class TraceSender final : public Sender {
 public:
  using Sender::Sender;
  void add(const TracedPacket& packet) { packets_.push_back(&packet); }

 private:
  Cycle next_creation(Cycle /*last*/) override {
    return sent_ < packets_.size() ? packets_[sent_]->cycle : kNoMore;
  }

  int32_t describe(std::vector<Attachment>& ends) override {
    const TracedPacket& packet = *packets_[sent_++];
    ends.clear();
    for (const int32_t node : packet.destinations) ends.push_back({mesh().position(node), kLocal});
    return packet.flits;
  }

  std::vector<const TracedPacket*> packets_;
  size_t sent_ = 0;
};

/// Simulates the cycles before `end`, while `go_on` holds.
template <class Condition>
void run_until(Network& network, Cycle end, Condition go_on) {
  while (go_on() && network.next_cycle() < end) network.step();
}

void require_one_piece(const Topology& topology) {
  const MeshSize mesh = topology.mesh();
  // Each sender keeps a byte for every place.
  constexpr int32_t kMostPlaces = 128 * 128;
  require(topology.is_whole() || mesh.routers() <= kMostPlaces,
          "traffic on a mesh that lacks links takes at most {} tiles; make the mesh smaller", kMostPlaces);
  for (int32_t node = 0; node < mesh.routers(); ++node)
    require(!topology.is_cut_off(mesh.position(node)),
            "dead links cut off the tile at {}, but every node must be reached",
            position_text(mesh.position(node)));
}

}  // namespace

Cycle idle_latency(const Topology& topology, Way way, int64_t flits) {
  const NocConfig& noc = topology.noc();
  const Cycle header = topology.header_cycles(way) + 2;
  const Cycle loop = Link{.cycles = noc.link_cycles}.credit_loop(noc);
  const auto rest = [&](Cycle gap) {
    return (flits - 1) * gap + (flits - 1) / noc.vc_depth * std::max<Cycle>(0, loop - noc.vc_depth * gap);
  };
  if (way.crossings == 0) return header + rest(1);
  // Flits that trail far behind their header gain on it in each router, since they need no virtual channel.
  const Cycle gained = noc.router_cycles > 1 ? way.last_links + 1 : 0;
  return header + std::max(rest(1), rest(topology.die_link().flit_cycles) - gained);
}

TrafficResult run_traffic(const Topology& topology, const SyntheticTraffic& traffic) {
  require_one_piece(topology);
  const MeshSize mesh = topology.mesh();
  const NocConfig& noc = topology.noc();
  const bool multicast = traffic.pattern == Pattern::kMulticast;
  ensure(traffic.rate > 0 && traffic.rate <= 1, "a rate is above 0 and at most 1");
  require(traffic.pattern != Pattern::kTranspose || mesh.width == mesh.height,
          "transpose needs a square mesh, not {}x{}", mesh.width, mesh.height);
  require(!multicast || traffic.fanout <= mesh.routers(), "a fanout of {} is more than the mesh's {} nodes",
          traffic.fanout, mesh.routers());
  const int64_t flits = multicast ? std::min(noc.packet_flits, noc.vc_depth) : noc.packet_flits;
  const Cycle crossing = idle_latency(
      topology, {mesh.width + mesh.height, topology.dies().width + topology.dies().height - 2}, flits);
  const Cycle warm_up = std::max(10 * crossing, std::min<Cycle>(traffic.cycles / 10, 10000));
  const Range window = {warm_up, warm_up + traffic.cycles};
  Bench bench(topology, window);
  Random seeds(traffic.seed);
  std::deque<RandomSender> senders;
  for (int32_t node = 0; node < mesh.routers(); ++node)
    senders.emplace_back(bench, mesh.position(node), traffic, flits, seeds.next()).start();

  run_until(bench.network(), window.begin, [] { return true; });
  const PortFlits before = bench.network().flits();
  run_until(bench.network(), window.end, [] { return true; });
  PortFlits during = bench.network().flits();
  std::ranges::transform(during.out, before.out, during.out.begin(), std::minus<>());
  std::ranges::transform(during.injected, before.injected, during.injected.begin(), std::minus<>());
  const Cycle end = window.end + std::max(traffic.cycles, warm_up);
  run_until(bench.network(), end, [&] { return bench.unfinished() > 0; });
  for (RandomSender& sender : senders) sender.abandon_queue(end);
  TrafficResult result = bench.result(end, traffic.cycles, during);
  require(result.packets > 0, "no packet was created in {} cycles at a rate of {}; raise --cycles or --rate",
          traffic.cycles, traffic.rate);
  result.offered_rate = traffic.rate;
  return result;
}

TrafficResult run_trace(const Topology& topology, std::vector<TracedPacket> trace) {
  require_one_piece(topology);
  const MeshSize mesh = topology.mesh();
  std::ranges::stable_sort(trace, {}, &TracedPacket::cycle);
  std::vector<bool> in_use(topology.is_whole() ? mesh.routers() : 0);
  for (const TracedPacket& packet : trace) {
    if (in_use.empty()) break;
    for (const int32_t destination : packet.destinations) {
      for (const Hop& hop :
           xy_route(mesh, mesh.position(packet.source), {{mesh.position(destination), kLocal}}))
        in_use[mesh.index(hop.router)] = true;
    }
  }
  Bench bench(topology, {0, kNoMore}, in_use);
  std::deque<TraceSender> senders;
  for (int32_t node = 0; node < mesh.routers(); ++node) senders.emplace_back(bench, mesh.position(node));
  for (const TracedPacket& packet : trace) senders[packet.source].add(packet);
  for (TraceSender& sender : senders) sender.start();
  run_until(bench.network(), kNoMore, [] { return true; });
  ensure(bench.unfinished() == 0, "routes without a cycle have deadlocked");
  return bench.result(bench.last_arrival(), bench.last_arrival(), bench.network().flits());
}

}  // namespace tilecast
