// One cycle of all routers. Both allocators are separable, input first, and act on the state at the cycle's
// start.
//
// Each phase is a flat loop over the channels or links that have work, anywhere in the mesh, and the order
// within it changes nothing. The loops that every flit passes through are kept to a few dozen instructions,
// with hardly a branch; the rest is done once for a packet.
#include "sim/network/router.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "sim/network/post.hpp"

namespace tilecast::mesh {
namespace {

/// For at least one bit.
constexpr uint32_t lowest(uint64_t bits) { return __builtin_ctzll(bits); }

/// The first of `bits` at or after `pointer`, going round.
template <class Bits>
constexpr uint32_t round_robin(Bits bits, uint32_t pointer) {
  return (lowest(std::rotr(bits, static_cast<int>(pointer))) + pointer) % (8 * sizeof(Bits));
}

template <class Work>
void for_each_bit(uint64_t bits, Work&& work) {
  for (; bits != 0; bits &= bits - 1) work(lowest(bits));
}

/// For each value of RunningLink::arbiter, the RunningLink::win of the input that wins.
constexpr auto kWinners = [] {
  std::array<uint16_t, kMostPorts << 8> winners{};
  for (uint32_t arbiter = 0; arbiter < winners.size(); ++arbiter) {
    const auto bids = static_cast<uint8_t>(arbiter);
    winners[arbiter] = bids == 0 ? UINT16_MAX : round_robin(bids, (arbiter >> 8) + 1) << 8;
  }
  return winners;
}();

/// Most of a simulation's time is spent here. It is compiled for each width of a VC's number. The longer
/// phases are not inlined, so that each has the registers to itself.
template <uint32_t VcBits>
class RouterCycle {
 public:
  explicit RouterCycle(Routers& all) : all_(all) {}

  void run(Slot& due) {
    for (Channel* out : due.credits) {
      if (++out->credits == out->alarm) [[unlikely]]
        notice_credit(*out);
    }
    receive_flits(due);
    // A VC that is granted is used from the next cycle, and one that is freed can be granted then.
    if (all_.single_cycle && !all_.waiting.empty()) allocate_vcs();
    if (!all_.ready.empty()) {
      bid_for_switches();
      traverse(due.sent);
      if (!all_.forks.empty()) traverse_forks(due.sent);
    }
    if (!all_.single_cycle && !all_.waiting.empty()) allocate_vcs();
    if (!all_.tails.empty()) release_vcs(*due.sent.deliveries);
  }

 private:
  static constexpr uint32_t kVcMask = (1U << VcBits) - 1;
  /// With up to 4 VCs, a byte of RunningLink::asks has their bits twice, which makes the round robin a mask.
  static constexpr bool kDoubled = VcBits == 2;
  static constexpr bool kWide = VcBits > 3;

  static uint32_t vc_of(const Channel& in) { return in.place & kVcMask; }
  /// The input's bits for that side in RunningLink::asks.
  static uint64_t ask_of(const Channel& in, uint32_t side) {
    return uint64_t{kDoubled ? 0x11 : 1} << (8 * side + (kWide ? 0 : vc_of(in)));
  }
  std::array<uint32_t, kMostPorts>& wide_asks(const RunningLink& link) {
    return all_.wide_asks[&link - all_.links.data()];
  }

  /// True if the link had no asks, and now has.
  bool raise_asks(const Channel& in, uint64_t asks) {
    RunningLink& link = *in.link;
    if constexpr (kWide)
      for_each_bit(asks, [&](uint32_t bit) { wide_asks(link)[bit / 8] |= 1U << vc_of(in); });
    const uint64_t before = link.asks;
    link.asks = before | asks;
    // Bits are only added, so this holds only where 0 has come round to the greatest number.
    return link.asks - 1 < before - 1;
  }

  /// For asks that the input has raised.
  void lower_asks(const Channel& in, RunningLink& link, uint64_t asks) {
    if constexpr (kWide) {
      for_each_bit(asks, [&](uint32_t bit) {
        if ((wide_asks(link)[bit / 8] ^= 1U << vc_of(in)) != 0) asks ^= uint64_t{1} << bit;
      });
    }
    link.asks ^= asks;
  }

  __attribute__((noinline)) void notice_credit(Channel& out) {
    RunningLink& to = *out.link;
    if (Channel* in = out.owner) {
      in->may_ask = ask_of(*in, to.side);
      return Filler(all_.ready).add_if(raise_asks(*in, if_any(in->buffered, in->may_ask)), in->link);
    }
    // A fork that has been waiting for room sets the alarms of the free VCs anew, if it must.
    for (uint32_t vc = 0; vc <= kVcMask; ++vc) to.vcs[vc].alarm = ~to.free >> vc & 1U;
    Filler waiting(all_.waiting);
    unpark(to, waiting);
  }

  /// No branch of a fork has sent a flit that has only just come, so that needs no other rule.
  void receive_flits(Slot& due) {
    Filler ready(all_.ready);
    Filler waiting(all_.waiting);
    for (Channel* in : due.arrivals) {
      ++in->buffered;
      waiting.add_if(in->expects_header, in);
      RunningLink* const link = in->link;
      ready.add_if(raise_asks(*in, in->may_ask), link);
    }
  }

  __attribute__((noinline)) void allocate_vcs() {
    request_vcs();
    Filler ready(all_.ready);
    all_.waiting.clear();
    for (const Claim& claim : all_.claims) {
      Channel& in = *claim.in;
      if (claim.out->best == claim.rank) [[likely]] {
        ready.add_if(grant_vc(in, *claim.out), in.link);
      } else if (all_.waiting.empty() || all_.waiting.end()[-1] != &in) {
        // It asks again, and only once, however many of its branches have lost or are parked.
        in.link->parked_vcs &= ~(1U << vc_of(in));
        all_.waiting.add(&in);
      }
    }
  }

  void request_vcs() {
    all_.claims.clear();
    Filler claims(all_.claims, all_.claims.open(all_.waiting.size() * kMostPorts));
    for (Channel* in : all_.waiting) {
      const Visit& visit = *in->front;
      RunningLink* const outputs = in->link->outputs;
      in->expects_header = false;
      if (!visit.forks) [[likely]] {
        RunningLink& to = outputs[lowest(visit.unallocated)];
        request_vc(*in, to, to.free, claims);
        continue;
      }
      for_each_bit(visit.unallocated, [&](uint32_t side) {
        request_vc(*in, outputs[side], roomy_vcs(outputs[side], visit.flits), claims);
      });
    }
  }

  /// A branch takes only a VC in which the whole packet fits. If there is none, credits may make one.
  static uint32_t roomy_vcs(const RunningLink& to, uint16_t flits) {
    uint32_t roomy = 0;
    for (uint32_t vc = kVcMask + 1; vc-- > 0;) roomy += roomy + (to.vcs[vc].credits >= flits ? 1 : 0);
    roomy &= to.free;
    if (roomy != 0) return roomy;
    for_each_bit(to.free, [&](uint32_t vc) {
      uint16_t& alarm = to.vcs[vc].alarm;
      // No alarm, which is 0, comes round to the greatest number.
      alarm = std::min<uint16_t>(alarm - 1, flits - 1) + 1;
    });
    return 0;
  }

  static void request_vc(Channel& in, RunningLink& to, uint32_t candidates, Filler<Claim>& claims) {
    if (candidates == 0) [[unlikely]] {
      in.link->parked_vcs |= 1U << vc_of(in);
      to.parked_sides |= in.link->bid;
      return;
    }
    // A pointer that is on another side starts at this one's first VC.
    const uint32_t pointer = in.output_pointer ^ to.side << VcBits;
    Channel& out = to.vcs[round_robin(candidates, if_any(pointer <= kVcMask ? 1 : 0, pointer))];
    const auto rank = static_cast<uint8_t>(in.place - out.input_pointer);
    out.best = std::min(out.best, rank);
    claims.add({&in, &out, rank});
  }

  /// Those that found no VC on this link ask again.
  void unpark(RunningLink& to, Filler<Channel*>& waiting) {
    const Router& router = all_.routers[to.from];
    for_each_bit(std::exchange(to.parked_sides, 0), [&](uint32_t side) {
      RunningLink& link = *router.inputs[side];
      for_each_bit(link.parked_vcs, [&](uint32_t vc) {
        const uint32_t wants = link.vcs[vc].front->unallocated >> to.side & 1U;
        link.parked_vcs ^= wants << vc;
        waiting.add_if(wants != 0, &link.vcs[vc]);
      });
    });
  }

  /// True if that makes the input's link ready.
  bool grant_vc(Channel& in, Channel& out) {
    RunningLink& to = *out.link;
    Visit& visit = *in.front;
    const uint32_t side = to.side;
    const uint32_t vc = vc_of(out);
    to.free ^= 1U << vc;
    out.owner = &in;
    out.left = visit.flits;
    out.alarm = 1;
    out.input_pointer = in.place + 1;
    in.output_pointer = (side << VcBits | vc) + 1;
    in.pointers_after.output = 8 * (side + 1);
    in.out = &out;
    in.bid = if_any(visit.forks ? 0 : 1, in.link->bid);
    visit.unallocated ^= 1U << side;
    visit.outs[side] = &out;
    if (!to.ejects) pass_on(visit, out, to);
    const uint64_t ask = if_any(out.credits, ask_of(in, side));
    in.may_ask |= ask;
    return raise_asks(in, ask);
  }

  void pass_on(const Visit& visit, Channel& out, const RunningLink& to) {
    static constexpr std::array<uint8_t, 8> kBitCounts = {0, 1, 1, 2, 1, 2, 2, 3};
    Visit& next = all_.enqueue(out, visit.tag, visit.flits);
    if (visit.route == nullptr) return all_.head_for(next, visit.to, to);
    Routers::follow_route(next, visit.route,
                          visit.hop->first_child + kBitCounts[visit.hop->sides & to.earlier_links]);
  }

  void bid_for_switches() {
    Channel** const bids = all_.bids.begin();
    Channel** const forks = all_.forks.begin();
    size_t count = 0;
    size_t forked = 0;
    for (const RunningLink* link : all_.ready) {
      Channel* const in = &link->vcs[picked_vc(*link)];
      const uint32_t bid = in->bid;
      in->out->link->arbiter |= bid;
      bids[count++ - forked] = forks[forked] = in;
      forked += bid == 0 ? 1 : 0;
    }
    all_.bids.close(bids + count - forked);
    all_.forks.close(forks + forked);
    for (const Channel* in : all_.forks) bid_for_branches(*in->front, *in->link);
  }

  /// An input port picks an output round-robin, and then the first of its ready VCs that wants that output.
  static uint32_t picked_side(const RunningLink& link) {
    return round_robin(link.asks, link.pointers.output) / 8;
  }
  uint32_t picked_vc(const RunningLink& link) {
    if constexpr (kDoubled) {
      // The low half of each byte keeps only the VCs from the pointer on.
      static constexpr std::array<uint64_t, 5> kFrom = {
          0xffffffffffffffff, 0xfefefefefefefefe, 0xfcfcfcfcfcfcfcfc, 0xf8f8f8f8f8f8f8f8, 0xf0f0f0f0f0f0f0f0};
      return lowest(std::rotr(link.asks & kFrom[link.pointers.vc], link.pointers.output)) & kVcMask;
    }
    if constexpr (kWide) return round_robin(wide_asks(link)[picked_side(link)], link.pointers.vc);
    return round_robin(static_cast<uint8_t>(link.asks >> (8 * picked_side(link))), link.pointers.vc);
  }

  /// A buffer is read once a cycle, so a fork asks for one branch and for those others that need the same
  /// flit.
  static void bid_for_branches(Visit& visit, const RunningLink& link) {
    const uint16_t left = visit.outs[picked_side(link)]->left;
    uint32_t wanted = 0;
    for_each_bit(visit.branches ^ visit.unallocated, [&](uint32_t side) {
      const Channel& out = *visit.outs[side];
      const uint32_t is_level = out.left == left ? 1 : 0;
      wanted |= is_level << side;
      out.link->arbiter |= link.bid & -is_level;
    });
    visit.bidding = wanted;
  }

  static bool wins(const RunningLink& link, RunningLink& to) {
    const uint16_t winner = kWinners[to.arbiter];
    if (winner != link.win) [[unlikely]]
      return false;
    to.arbiter = winner;
    return true;
  }

  __attribute__((noinline)) void traverse(const CycleSlots& slots) {
    Post post(slots, all_.bids.size());
    Filler ready(all_.ready, all_.ready.begin());
    Filler tails(all_.tails);
    for (Channel* in : all_.bids) {
      Channel* const out = in->out;
      RunningLink& link = *in->link;
      RunningLink& to = *out->link;
      if (!wins(link, to)) {
        ready.add(&link);
        continue;
      }
      post.send_flit(out, to);
      post.send_credit(in, link, 1);
      link.pointers = in->pointers_after;
      const uint32_t left = --out->left;
      tails.add_if(left == 0, out);
      const uint64_t ask = in->may_ask;
      in->may_ask = if_any(left * --out->credits, ask);
      lower_asks(*in, link, ask ^ if_any(--in->buffered, in->may_ask));
      ready.add_if(link.asks != 0, &link);
    }
  }

  __attribute__((noinline)) void traverse_forks(const CycleSlots& slots) {
    Post post(slots, kMostPorts * all_.forks.size());
    Filler ready(all_.ready);
    Filler tails(all_.tails);
    for (Channel* in : all_.forks) {
      RunningLink& link = *in->link;
      Visit& visit = *in->front;
      // The branches that bid are level. Their flit is freed if none is behind them, and all of them win.
      const uint32_t left = visit.outs[lowest(visit.bidding)]->left - 1;
      uint32_t frees = (left + 1 == visit.unfreed) & (visit.unallocated == 0);
      uint64_t served = 0;
      for_each_bit(visit.bidding, [&](uint32_t side) {
        Channel* const out = visit.outs[side];
        RunningLink& to = *out->link;
        if (!wins(link, to)) {
          frees = 0;
          return;
        }
        --out->credits;
        out->left = left;
        post.send_flit(out, to);
        link.pointers = {in->pointers_after.vc, static_cast<uint8_t>(8 * (side + 1))};
        served |= uint64_t{0xff} << (8 * side);
        tails.add_if(left == 0, out);
      });
      served &= in->may_ask;
      const uint32_t unsent_in_buffer = in->buffered - (visit.unfreed - left);
      in->may_ask ^= served ^ if_any(left, served);
      lower_asks(*in, link, served ^ if_any(left * unsent_in_buffer, served));
      visit.unfreed -= frees;
      in->buffered -= frees;
      post.send_credit(in, link, frees);
      ready.add_if(link.asks != 0, &link);
    }
  }

  __attribute__((noinline)) void release_vcs(Worklist<Delivery>& delivered) {
    Filler waiting(all_.waiting);
    Filler deliveries(delivered, delivered.open(all_.tails.size()));
    for (Channel* out : all_.tails) {
      RunningLink& to = *out->link;
      Channel& in = *std::exchange(out->owner, nullptr);
      Visit& visit = *in.front;
      out->alarm = 0;
      out->best = Channel::kNoBid;
      to.free |= 1U << vc_of(*out);
      to.flits += visit.flits;
      deliveries.add_if(to.ejects, {to.to, visit.tag});
      if (to.parked_sides != 0) [[unlikely]]
        unpark(to, waiting);
      visit.branches ^= 1U << to.side;
      if (visit.branches != 0) continue;
      in.front = std::exchange(visit.next, std::exchange(all_.spare_visit, &visit));
      in.back = in.front == nullptr ? &in.front : in.back;
      in.expects_header = in.buffered == 0;
      waiting.add_if(in.buffered > 0, &in);
    }
    all_.tails.clear();
  }

  Routers& all_;
};

template <uint32_t VcBits>
void step(Routers& routers, Slot& due) {
  RouterCycle<VcBits>(routers).run(due);
}

}  // namespace

StepRouters step_for(uint32_t vc_bits) {
  if (vc_bits == 2) return step<2>;
  return vc_bits == 3 ? step<3> : step<5>;
}

}  // namespace tilecast::mesh
