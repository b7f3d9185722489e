#include "sim/network/traffic.hpp"

#include <deque>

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
  Bench(MeshSize mesh, const NocConfig& noc, Range window, const std::vector<bool>& in_use = {})
      : mesh_(mesh), noc_(noc), window_(window), network_(mesh, noc, 1, in_use) {}

  MeshSize mesh() const { return mesh_; }
  Network& network() { return network_; }
  Range window() const { return window_; }
  /// Senders that have yet to send a packet of the window, and such packets that are under way.
  int64_t unfinished() const { return busy_senders_ + under_way_; }
  void count_sender(int64_t change) { busy_senders_ += change; }

  /// A unicast packet's tag is its creation cycle. A multicast's is the complement of its slot.
  Packet launch(Cycle created, Position from, const std::vector<Attachment>& to, int32_t flits) {
    note_creation(created, from, to, flits);
    if (to.size() == 1) return {.route = nullptr, .to = to[0].router, .flits = flits, .tag = created};
    if (spare_.empty()) {
      spare_.push_back(std::ssize(multicasts_));
      multicasts_.emplace_back();
    }
    const int64_t slot = spare_.back();
    spare_.pop_back();
    multicasts_[slot] = {xy_route(mesh_, from, to), created, std::ssize(to)};
    return {.route = &multicasts_[slot].route, .flits = flits, .tag = ~slot};
  }

  void land(int64_t tag, Cycle now) {
    if (tag < 0) {
      if (--multicasts_[~tag].receivers > 0) return;
      spare_.push_back(~tag);
    }
    const Cycle created = tag < 0 ? multicasts_[~tag].created : tag;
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
  struct Multicast {
    Route route;
    Cycle created = 0;
    int64_t receivers = 0;
  };

  bool is_measured(Cycle created) const { return created >= window_.begin && created < window_.end; }

  void note_creation(Cycle created, Position from, const std::vector<Attachment>& to, int32_t flits) {
    if (!is_measured(created)) return;
    int32_t farthest = 0;
    for (const Attachment& end : to) farthest = std::max(farthest, distance(from, end.router));
    idle_sum_ += idle_latency(noc_, farthest, flits);
    flits_sum_ += flits;
    creation_sum_ += created;
    ++under_way_;
  }

  MeshSize mesh_;
  NocConfig noc_;
  Range window_;
  Network network_;
  std::deque<Multicast> multicasts_;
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
    bench_.network().attach({at_, kLocal}, *this);
    next_ = next_creation(-1);
    bench_.count_sender(next_ < bench_.window().end ? 1 : 0);
    if (next_ != kNoMore) bench_.network().poke({at_, kLocal}, next_);
  }

  std::optional<Packet> take(Cycle now) final {
    if (next_ > now) {
      if (next_ != kNoMore) bench_.network().poke({at_, kLocal}, next_);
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
  for (Cycle next = 0; go_on() && (next = network.next_cycle().value_or(end)) < end;) network.step(next);
}

}  // namespace

Cycle idle_latency(const NocConfig& noc, int64_t links, int64_t flits) {
  const Cycle hop = noc.router_cycles + noc.link_cycles;
  const Cycle credit_loop = std::max<Cycle>(noc.router_cycles, 2) + 2 * noc.link_cycles + 1;
  const Cycle stalls =
      flits > noc.vc_depth ? (flits - 1) / noc.vc_depth * std::max<Cycle>(0, credit_loop - noc.vc_depth) : 0;
  return (links + 1) * hop + flits + 1 + stalls;
}

TrafficResult run_traffic(MeshSize mesh, const NocConfig& noc, const SyntheticTraffic& traffic) {
  const bool multicast = traffic.pattern == Pattern::kMulticast;
  ensure(traffic.rate > 0 && traffic.rate <= 1, "a rate is above 0 and at most 1");
  require(traffic.pattern != Pattern::kTranspose || mesh.width == mesh.height,
          "transpose needs a square mesh, not {}x{}", mesh.width, mesh.height);
  require(!multicast || traffic.fanout <= mesh.routers(), "a fanout of {} is more than the mesh's {} nodes",
          traffic.fanout, mesh.routers());
  const int64_t flits = multicast ? std::min(noc.packet_flits, noc.vc_depth) : noc.packet_flits;
  const Cycle crossing = idle_latency(noc, mesh.width + mesh.height, flits);
  const Cycle warm_up = std::max(10 * crossing, std::min<Cycle>(traffic.cycles / 10, 10000));
  const Range window = {warm_up, warm_up + traffic.cycles};
  Bench bench(mesh, noc, window);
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

TrafficResult run_trace(MeshSize mesh, const NocConfig& noc, std::vector<TracedPacket> trace) {
  std::ranges::stable_sort(trace, {}, &TracedPacket::cycle);
  std::vector<bool> in_use(mesh.routers());
  for (const TracedPacket& packet : trace) {
    for (const int32_t destination : packet.destinations) {
      for (const Hop& hop :
           xy_route(mesh, mesh.position(packet.source), {{mesh.position(destination), kLocal}}))
        in_use[mesh.index(hop.router)] = true;
    }
  }
  Bench bench(mesh, noc, {0, kNoMore}, in_use);
  std::deque<TraceSender> senders;
  for (int32_t node = 0; node < mesh.routers(); ++node) senders.emplace_back(bench, mesh.position(node));
  for (const TracedPacket& packet : trace) senders[packet.source].add(packet);
  for (TraceSender& sender : senders) sender.start();
  run_until(bench.network(), kNoMore, [] { return true; });
  ensure(bench.unfinished() == 0, "routes along x, then y, have deadlocked");
  return bench.result(bench.last_arrival(), bench.last_arrival(), bench.network().flits());
}

}  // namespace tilecast
