// The state of the routers, kept by link, with the two ends of each together. What a flit needs is worked out
// once for its packet. A flit is only a count: buffers are first in, first out, so a virtual channel need
// know only the order of its packets and how many flits it holds.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "arch/topology/geometry.hpp"
#include "sim/network/slot.hpp"

namespace tilecast::mesh {

struct RunningLink;

/// `bits`, or none if the count is 0. It takes no branch, which the CPU would often guess wrong.
inline uint64_t if_any(uint64_t count, uint64_t bits) { return bits & -static_cast<uint64_t>(count != 0); }

/// One packet at one router.
struct alignas(64) Visit {
  /// Without a route: the last router, and which of its ports.
  struct Target {
    uint8_t x = 0;
    uint8_t y = 0;
    uint8_t port = 0;
  };

  Visit* next = nullptr;
  const Hop* route = nullptr;
  const Hop* hop = nullptr;
  int64_t tag = 0;
  uint16_t flits = 0;
  /// Each branch of a fork drains by itself, and a flit is freed when all have sent it.
  uint16_t unfreed = 0;
  /// A bit for each side by which it has yet to leave, and for each where it has no VC.
  uint8_t branches = 0;
  uint8_t unallocated = 0;
  /// Those for which a fork bids in this cycle.
  uint8_t bidding = 0;
  bool forks = false;
  Target to;
  /// What a fork holds on each side.
  std::array<Channel*, kMostPorts> outs{};
};

/// An input port's round-robin pointers: among its VCs, and among outputs, as 8 times the side.
struct alignas(2) SwitchPointers {
  uint8_t vc = 0;
  uint8_t output = 0;
};

/// A virtual channel. Its link's near end has it as an output, and the far end as an input.
struct alignas(64) Channel {
  static constexpr uint8_t kNoBid = UINT8_MAX;

  RunningLink* link = nullptr;

  // As an output.
  /// The input whose packet holds it, and the flits of that packet that it has yet to take.
  Channel* owner = nullptr;
  uint16_t left = 0;
  uint16_t credits = 0;
  /// A credit matters only if it brings the count to this.
  uint16_t alarm = 0;
  /// The least rank among the requests for it since it was freed, and the round-robin pointer among inputs.
  uint8_t best = kNoBid;
  uint8_t input_pointer = 0;

  // As an input.
  /// Its number among its router's inputs: its side times 2^vc_bits, plus its number on the link.
  uint8_t place = 0;
  /// The round-robin pointer of VC allocation, among outputs that are numbered likewise.
  uint8_t output_pointer = 0;
  bool expects_header = true;
  /// Its link's `bid`, or 0 if the front packet forks.
  uint8_t bid = 0;
  uint16_t buffered = 0;
  /// Where a flit that wins leaves its link's pointers.
  SwitchPointers pointers_after;
  /// What a flit adds to RunningLink::asks: its bits for the outputs that the front packet holds, if they
  /// have a credit.
  uint64_t may_ask = 0;
  /// The output that the front packet was granted last.
  Channel* out = nullptr;
  /// The packets in it or on their way to it, and where the next is to be added.
  Visit* front = nullptr;
  Visit** back = nullptr;
};

/// From a router or a terminal, to a router or a terminal.
struct alignas(64) RunningLink {
  Channel* vcs = nullptr;
  /// The numbers of those at its two ends.
  uint32_t from = 0;
  uint32_t to = 0;

  // As an output port.
  int64_t flits = 0;
  /// The VCs that no packet holds.
  uint32_t free = 0;
  /// The high byte is the input that won last, and the low one has a bit for each that bids in this cycle.
  uint16_t arbiter = (kMostPorts - 1) << 8;
  uint8_t side = 0;
  /// A bit for each side on which a packet is parked for want of one of its VCs.
  uint8_t parked_sides = 0;
  /// A bit for each side before its own that leads to a router.
  uint8_t earlier_links = 0;
  bool ejects = false;
  bool joins_dies = false;

  // As an input port.
  bool injects = false;
  /// What it adds to an `arbiter` as it bids, and leaves there as it wins.
  uint16_t bid = 0;
  uint16_t win = 0;
  SwitchPointers pointers;
  /// A bit for each VC whose packet found no output VC, and sleeps until that may have changed.
  uint32_t parked_vcs = 0;
  /// Byte k says which VCs hold a flit for side k, and a credit for it. With more than 8 VCs that is in
  /// `Routers::wide_asks`, and the byte says only whether any do.
  uint64_t asks = 0;
  /// Those of its router, by side.
  RunningLink* outputs = nullptr;
};
static_assert(sizeof(Channel) == 64 && sizeof(RunningLink) == 64);

struct Router {
  Position at;
  RunningLink* outputs = nullptr;
  /// Null where the next router is not in use.
  std::array<RunningLink*, kMostPorts> inputs{};
};

/// An input's claim on an output VC, and how far it is behind the round-robin pointer.
struct Claim {
  Channel* in;
  Channel* out;
  uint32_t rank;
};

struct Routers {
  /// A one-cycle router allocates a VC and the switch in the same cycle.
  bool single_cycle = false;

  /// Only those that are in use. They point at each other, so none of these lists may move.
  std::vector<Router> routers;
  std::vector<RunningLink> links;
  std::vector<Channel> channels;
  std::vector<std::array<uint32_t, kMostPorts>> wide_asks;
  std::deque<Visit> visits;
  Visit* spare_visit = nullptr;

  /// The links that have `asks`, and the inputs that will ask for a VC in the next cycle.
  Worklist<RunningLink*> ready;
  Worklist<Channel*> waiting;
  /// What one phase of a cycle hands to another. `tails` has the outputs that have sent one.
  Worklist<Claim> claims;
  Worklist<Channel*> bids;
  Worklist<Channel*> forks;
  Worklist<Channel*> tails;

  bool busy() const { return !ready.empty() || !waiting.empty(); }

  /// Puts a packet at the back of a channel, ahead of its flits. The caller says where it goes.
  Visit& enqueue(Channel& in, int64_t tag, uint16_t flits) {
    if (spare_visit == nullptr) [[unlikely]]
      add_visit();
    Visit& visit = *spare_visit;
    spare_visit = std::exchange(visit.next, nullptr);
    *std::exchange(in.back, &visit.next) = &visit;
    visit.tag = tag;
    visit.flits = visit.unfreed = flits;
    return visit;
  }
  __attribute__((noinline)) void add_visit() { spare_visit = &visits.emplace_back(); }

  static void follow_route(Visit& visit, const Hop* route, int32_t hop) {
    visit.route = route;
    visit.hop = &route[hop];
    const uint8_t sides = visit.hop->sides;
    visit.branches = visit.unallocated = sides;
    visit.forks = (sides & (sides - 1)) != 0;
  }
  /// Along x, then y, from the router at the end of that link.
  void head_for(Visit& visit, Visit::Target to, const RunningLink& link) const {
    const Side side = xy_step(routers[link.to].at, {to.x, to.y});
    visit.route = nullptr;
    visit.to = to;
    visit.branches = visit.unallocated = 1U << (side == kLocal ? to.port : uint8_t{side});
    visit.forks = false;
  }
};

}  // namespace tilecast::mesh
