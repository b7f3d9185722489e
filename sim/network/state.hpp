// The state of the routers, flat and small. A flit is only a count: buffers are first in, first out, so a
// virtual channel need know only the order of its packets and how many flits it holds.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "arch/topology/geometry.hpp"
#include "sim/network/zero_pages.hpp"

namespace tilecast::mesh {

/// Ports are numbered router * 8 + side, and channels port * 2^vc_bits + vc, so that shifts undo them.
/// A channel's `local` number, within its router, is the low bits: side * 2^vc_bits + vc.
inline constexpr uint32_t kSideBits = 3;
inline constexpr uint32_t kSideMask = 7;
/// Set in a channel's number if a terminal, and not a router, is at its other end.
inline constexpr uint32_t kAtEdge = 1U << 31;
/// Entry 0 of the pool of visits.
inline constexpr uint32_t kNoVisit = 0;

/// One packet at one input virtual channel.
struct Visit {
  const Hop* route;
  int64_t tag;
  uint32_t hop;
  uint32_t next;
  uint16_t flits;
  /// Without a route: the last router, and which of its tiles.
  uint8_t to_x;
  uint8_t to_y;
  uint8_t to_tile;
};

enum class Phase : uint8_t {
  kIdle,
  /// The front packet waits for an output virtual channel.
  kWaiting,
  kActive,
  /// The front packet leaves by several sides: see Fork.
  kForked,
};

/// The lists by which flits and credits travel: to a router, to a terminal, or to another die.
enum Mail : uint8_t { kArrivals, kEjections, kCredits, kSourceCredits, kDieFlits, kDieCredits };

/// An input port's round-robin pointers: among its VCs, and among outputs, as 8 times the side.
struct alignas(2) SwitchPointers {
  uint8_t vc = 0;
  uint8_t output = 0;
};

struct OutputVc;
struct RouterPort;

/// The branches of a multicast packet. Each drains by itself; a slot is freed when all have sent its flit.
struct Fork {
  std::array<uint16_t, kMostPorts> sent{};
  uint16_t freed = 0;
  std::array<uint8_t, kMostPorts> out_vc{};
};

/// All that a flit needs to cross the switch is in this one cache line.
struct alignas(64) InputVc {
  /// What the front packet holds, and its bit in RouterPort::asks.
  OutputVc* out = nullptr;
  RouterPort* out_port = nullptr;
  uint64_t ask = 0;
  /// The channels to which its flits and its credits go, and the Mail that takes them there.
  uint32_t downstream = 0;
  uint32_t upstream = 0;
  uint8_t flit_mail = 0;
  uint8_t credit_mail = 0;
  uint16_t buffered = 0;
  /// Flits of the front packet that have yet to leave; in a fork, all of them.
  uint16_t left = 0;
  /// Where a flit that wins leaves its port's pointers.
  SwitchPointers pointers_after;
  uint32_t front = kNoVisit;
  uint32_t back = kNoVisit;
  Phase phase = Phase::kIdle;
  /// A bit for each side by which the front packet has yet to leave, and for each where it has no VC.
  uint8_t branches = 0;
  uint8_t unallocated = 0;
  /// The round-robin pointer of VC allocation, among local outputs.
  uint8_t pointer = 0;
  /// It will ask for a VC in the next cycle; it found none, and sleeps until that may have changed.
  bool listed = false;
  bool parked = false;
};

struct alignas(16) OutputVc {
  static constexpr uint16_t kNoOwner = UINT16_MAX;
  static constexpr uint16_t kNoBid = UINT16_MAX;

  /// The input channel at the other end of the link.
  uint32_t downstream = 0;
  uint16_t credits = 0;
  /// A credit matters only if it brings the count to this or less: 1, unless a branch waits for room.
  uint16_t alarm = 1;
  /// The least rank among this cycle's requests.
  uint16_t best = kNoBid;
  /// The local input that waits on these credits, and the round-robin pointer among local inputs.
  uint16_t owner = kNoOwner;
  uint8_t pointer = 0;
  Mail mail = kArrivals;
};

/// One side of a router, as an input and as an output.
struct alignas(64) RouterPort {
  static constexpr uint8_t kNoBid = UINT8_MAX;

  /// Byte k has a bit for each input VC that holds a flit for side k, and a credit for it. With more than 8
  /// VCs those bits are in `Routers::wide_asks`, and the byte says only whether there are any.
  uint64_t asks = 0;
  /// Its first VC, and the one that bids for the switch in this cycle.
  InputVc* vcs = nullptr;
  InputVc* bidder = nullptr;

  /// The output VCs that no packet holds.
  uint32_t free = 0;
  int64_t flits_out = 0;
  SwitchPointers pointers;
  uint8_t side = 0;
  /// As an output: the input that won last, and the least rank among this cycle's bids.
  uint8_t last_winner = kSideMask;
  uint8_t best = kNoBid;
  /// The rank of its own bid; for a fork, a bit for each side that it bids for.
  uint8_t rank = 0;
  /// A bit for each side on which a packet is parked for want of one of its output VCs.
  uint8_t parked = 0;
};

struct Router {
  Position at;
  /// A bit for each side that has a link.
  uint32_t links = 0;
};

/// An input channel's claim on an output one. Its rank is how far it is behind the round-robin pointer.
struct Claim {
  uint32_t input;
  uint32_t output;
  uint32_t rank;
};

/// A list that is filled through a bare pointer, without std::vector's checks on each item.
class Worklist {
 public:
  /// Where to write up to `most` more items.
  uint32_t* open(size_t most) {
    if (size_ + most > capacity_) grow(most);
    return items_.data() + size_;
  }
  void close(const uint32_t* end) { size_ = end - items_.data(); }
  void add(uint32_t item) {
    *open(1) = item;
    ++size_;
  }
  void clear() { size_ = 0; }
  void append(const Worklist& more) { close(std::copy(more.begin(), more.end(), open(more.size()))); }
  size_t size() const { return size_; }
  const uint32_t* begin() const { return items_.data(); }
  const uint32_t* end() const { return items_.data() + size_; }

 private:
  __attribute__((noinline)) void grow(size_t most) { items_.resize(capacity_ = 2 * (size_ + most)); }

  std::vector<uint32_t> items_;
  size_t capacity_ = 0;
  size_t size_ = 0;
};

struct Delivery {
  uint32_t port;
  int64_t tag;
};

/// What falls due in one cycle, by channel.
struct Slot {
  Worklist arrivals;
  Worklist ejections;
  Worklist credits;
  Worklist source_credits;
  std::vector<Delivery> deliveries;

  bool empty() const {
    return arrivals.size() + ejections.size() + credits.size() + source_credits.size() == 0;
  }
};

struct Routers {
  /// 2, 3 or 5.
  uint32_t vc_bits = 0;
  /// A one-cycle router allocates a VC and the switch in the same cycle.
  bool single_cycle = false;

  bool has_dies = false;
  /// What has been sent to another die in this cycle.
  Worklist die_flits;
  Worklist die_credits;
  std::vector<Router> routers;
  /// Only those of routers in use are set up.
  SparseVector<RouterPort> ports;
  SparseVector<std::array<uint32_t, kMostPorts>> wide_asks;
  SparseVector<InputVc> inputs;
  SparseVector<OutputVc> outputs;
  SparseVector<Fork> forks;
  std::vector<Visit> visits = std::vector<Visit>(1);
  uint32_t spare_visit = kNoVisit;
  /// The ports that have `asks`, and the input channels that will ask for a VC in the next cycle.
  std::vector<RouterPort*> ready;
  size_t ready_count = 0;
  SparseVector<uint32_t> waiting;
  size_t waiting_count = 0;
  /// Room for the lists that one phase of a cycle hands to another.
  std::vector<InputVc*> scratch;
  std::vector<Claim> requests;

  Routers(size_t count, uint32_t vc_bit_count, bool is_single_cycle)
      : vc_bits(vc_bit_count),
        single_cycle(is_single_cycle),
        routers(count),
        ports(count << kSideBits),
        wide_asks(vc_bits > 3 ? ports.size() : 1),
        inputs(ports.size() << vc_bits),
        outputs(inputs.size()),
        forks(inputs.size()),
        ready(ports.size() + 1),
        waiting(inputs.size() + 1),
        scratch(ports.size() + 1) {}
  Routers(const Routers&) = delete;

  bool busy() const { return ready_count + waiting_count > 0; }

  /// Puts a packet at the back of an input channel, ahead of its flits.
  void enqueue(uint32_t input, Visit visit) {
    uint32_t index = spare_visit;
    if (index == kNoVisit) {
      index = visits.size();
      visits.emplace_back();
    }
    spare_visit = visits[index].next;
    visit.next = kNoVisit;
    visits[index] = visit;
    InputVc& in = inputs[input];
    (in.front == kNoVisit ? in.front : visits[in.back].next) = index;
    in.back = index;
  }
};

}  // namespace tilecast::mesh
