// One cycle of all routers. Both allocators are separable, input first, and act on the state at the cycle's
// start.
//
// Each phase is a flat loop over the channels or ports that have work, anywhere in the mesh. The loops that
// every flit passes through are kept to a few dozen instructions; the rest is done once for a packet.
#include "sim/network/router.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tilecast::mesh {
namespace {

/// For at least one bit.
uint32_t lowest(uint64_t bits) { return __builtin_ctzll(bits); }

/// The first of `bits` at or after `pointer`, going round.
template <class Bits>
uint32_t round_robin(Bits bits, uint32_t pointer) {
  return (lowest(std::rotr(bits, static_cast<int>(pointer))) + pointer) % (8 * sizeof(Bits));
}

template <class Work>
void for_each_bit(uint64_t bits, Work&& work) {
  for (; bits != 0; bits &= bits - 1) work(lowest(bits));
}

/// Items in memory that has room for one more than can ever be added.
template <class Item>
struct List {
  Item* first;
  Item* last = first;

  void add_if(bool wanted, Item item) {
    *last = item;
    last += wanted ? 1 : 0;
  }
  const Item* begin() const { return first; }
  const Item* end() const { return last; }
  size_t size() const { return last - first; }
};

/// Most of a simulation's time is spent here. It is compiled for each width of a channel's number, and lives
/// for one cycle, so that the compiler keeps shifts as constants and addresses in registers.
template <uint32_t VcBits>
class RouterCycle {
 public:
  RouterCycle(Routers& all, const CycleSlots& slots)
      : all_(all),
        slots_(slots),
        ports_(all.ports.data()),
        inputs_(all.inputs.data()),
        outputs_(all.outputs.data()),
        ready_{all.ready.data(), all.ready.data() + all.ready_count},
        waiting_{all.waiting.data(), all.waiting.data() + all.waiting_count} {}

  void run() {
    receive_credits();
    receive_flits();
    // Requests are taken before the switch frees anything, and granted after it, so a header waits a cycle
    // between.
    const List<Claim> requests = waiting_.size() > 0 ? request_vcs() : List<Claim>{};
    if (all_.single_cycle) grant_vcs(requests);
    if (ready_.size() > 0) allocate_switches();
    if (!all_.single_cycle) grant_vcs(requests);
    all_.ready_count = ready_.size();
    all_.waiting_count = waiting_.size();
  }

 private:
  static constexpr uint32_t kLocalBits = kSideBits + VcBits;
  static constexpr uint32_t kVcMask = (1U << VcBits) - 1;
  static constexpr uint32_t kLocalMask = (1U << kLocalBits) - 1;
  static constexpr bool kWide = VcBits > 3;

  static uint32_t side_of(uint32_t channel) { return channel >> VcBits & kSideMask; }
  /// The port on another side of the same router.
  static uint32_t port_at(uint32_t channel, uint32_t side) { return (channel >> VcBits & ~kSideMask) | side; }

  uint32_t number_of(const InputVc& in) const { return &in - inputs_; }

  /// Whether the input has a flit for `side`.
  void set_wide_ask(uint32_t input, uint32_t side, bool ready) {
    RouterPort& port = ports_[input >> VcBits];
    uint32_t& vcs = all_.wide_asks[input >> VcBits][side];
    vcs = (vcs & ~(1U << (input & kVcMask))) | static_cast<uint32_t>(ready) << (input & kVcMask);
    port.asks = (port.asks & ~(uint64_t{1} << (8 * side))) | static_cast<uint64_t>(vcs != 0) << (8 * side);
  }

  /// For an active input that is not asking yet.
  void ask_if(bool ready, const InputVc& in) {
    RouterPort& port = ports_[number_of(in) >> VcBits];
    ready_.add_if(ready & (port.asks == 0), &port);
    if constexpr (kWide) return set_wide_ask(number_of(in), in.out_port->side, ready);
    port.asks |= in.ask & -static_cast<uint64_t>(ready);
  }

  void list_waiting(uint32_t input) { waiting_.add_if(!std::exchange(inputs_[input].listed, true), input); }

  void receive_credits() {
    for (const uint32_t output : slots_.due.credits) {
      if (++outputs_[output].credits <= outputs_[output].alarm) notice_credit(output);
    }
  }

  void notice_credit(uint32_t output) {
    OutputVc& out = outputs_[output];
    if (std::exchange(out.alarm, 1) > 1) unpark(output >> VcBits);
    if (out.owner == OutputVc::kNoOwner) return;
    const InputVc& in = inputs_[(output & ~kLocalMask) | out.owner];
    ask_if(in.buffered > 0, in);
  }

  /// A flit that joins others in a buffer changes nothing, unless they belong to a fork.
  void receive_flits() {
    List<InputVc*> noticed{all_.scratch.data()};
    for (const uint32_t input : slots_.due.arrivals) {
      InputVc& in = inputs_[input];
      noticed.add_if((in.buffered++ == 0) | (in.phase == Phase::kForked), &in);
    }
    List<InputVc*> others{noticed.first};
    for (InputVc* in : noticed) {
      const bool active = in->phase == Phase::kActive;
      if (!kWide || active) ask_if(active & (in->out->credits > 0), *in);
      others.add_if(!active, in);
    }
    for (const InputVc* in : others)
      in->phase == Phase::kIdle ? route_front(number_of(*in)) : wake_fork(number_of(*in));
  }

  static uint32_t next_port(Position at, const Visit& visit) {
    const uint32_t side = xy_step(at, {visit.to_x, visit.to_y});
    return side + side / kLocal * visit.to_tile;
  }

  void route_front(uint32_t input) {
    InputVc& in = inputs_[input];
    const Visit& visit = all_.visits[in.front];
    const uint32_t sides = visit.route != nullptr
                               ? visit.route[visit.hop].sides
                               : 1U << next_port(all_.routers[input >> kLocalBits].at, visit);
    in.left = visit.flits;
    in.phase = (sides & (sides - 1)) == 0 ? Phase::kWaiting : Phase::kForked;
    in.unallocated = sides;
    in.branches = sides;
    list_waiting(input);
  }

  List<Claim> request_vcs() {
    if (all_.requests.size() < waiting_.size() * kMostPorts)
      all_.requests.resize(2 * waiting_.size() * kMostPorts);
    List<Claim> requests{all_.requests.data()};
    for (const uint32_t input : waiting_) {
      InputVc& in = inputs_[input];
      in.listed = in.parked = false;
      if (in.phase == Phase::kWaiting) {
        const uint32_t port = port_at(input, lowest(in.unallocated));
        request(requests, input, port, ports_[port].free);
        continue;
      }
      for_each_bit(in.unallocated, [&](uint32_t side) {
        request(requests, input, port_at(input, side), roomy_vcs(port_at(input, side), in.left));
      });
    }
    waiting_.last = waiting_.first;
    return requests;
  }

  /// A branch takes only a VC in which the whole packet fits. If there is none, credits may make one.
  uint32_t roomy_vcs(uint32_t port, uint32_t flits) {
    uint32_t roomy = 0;
    for (uint32_t vc = 0; vc <= kVcMask; ++vc)
      roomy |= static_cast<uint32_t>(outputs_[port << VcBits | vc].credits >= flits) << vc;
    roomy &= ports_[port].free;
    if (roomy == 0)
      for_each_bit(ports_[port].free, [&](uint32_t vc) { outputs_[port << VcBits | vc].alarm = UINT16_MAX; });
    return roomy;
  }

  void request(List<Claim>& requests, uint32_t input, uint32_t port, uint32_t candidates) {
    InputVc& in = inputs_[input];
    if (candidates == 0) {
      in.parked = true;
      ports_[port].parked |= 1U << side_of(input);
      return;
    }
    const uint32_t own = in.pointer;
    const uint32_t output =
        port << VcBits | round_robin(candidates, own >> VcBits == (port & kSideMask) ? own & kVcMask : 0);
    OutputVc& out = outputs_[output];
    const auto rank = static_cast<uint8_t>((input & kLocalMask) - out.pointer);
    out.best = std::min<uint16_t>(out.best, rank);
    requests.add_if(true, {input, output, rank});
  }

  /// Those that found no VC at this port ask again.
  void unpark(uint32_t port) {
    for_each_bit(std::exchange(ports_[port].parked, 0), [&](uint32_t side) {
      for (uint32_t vc = 0; vc <= kVcMask; ++vc) {
        const uint32_t input = ((port & ~kSideMask) | side) << VcBits | vc;
        const InputVc& in = inputs_[input];
        if (in.parked && (in.unallocated >> (port & kSideMask) & 1U) != 0) list_waiting(input);
      }
    });
  }

  void grant_vcs(const List<Claim>& requests) {
    for (const Claim& request : requests) {
      if (outputs_[request.output].best == request.rank) {
        grant_vc(request.input, request.output);
      } else {
        list_waiting(request.input);
      }
    }
  }

  void grant_vc(uint32_t input, uint32_t output) {
    InputVc& in = inputs_[input];
    OutputVc& out = outputs_[output];
    const uint32_t side = side_of(output);
    ports_[output >> VcBits].free &= ~(1U << (output & kVcMask));
    in.pointer = (output & kLocalMask) + 1;
    in.unallocated &= ~(1U << side);
    out.pointer = (input & kLocalMask) + 1;
    out.best = OutputVc::kNoBid;
    if ((out.downstream & kAtEdge) == 0) {
      Visit next = all_.visits[in.front];
      if (next.route != nullptr) {
        const Hop& hop = next.route[next.hop];
        const uint32_t links = all_.routers[input >> kLocalBits].links;
        next.hop = hop.first_child + std::popcount(hop.sides & links & ((1U << side) - 1));
      }
      all_.enqueue(out.downstream, next);
    }
    if (in.phase == Phase::kForked) {
      all_.forks[input].out_vc[side] = output & kVcMask;
      return wake_fork(input);
    }
    in.phase = Phase::kActive;
    in.out = &out;
    in.out_port = &ports_[output >> VcBits];
    in.ask = kWide ? 0 : uint64_t{1} << (8 * side + (input & kVcMask));
    in.downstream = out.downstream & ~kAtEdge;
    in.flit_mail = out.mail;
    in.pointers_after.output = 8 * (side + 1);
    out.owner = input & kLocalMask;
    ask_if(out.credits > 0, in);
  }

  /// How far an input is behind an output's round-robin pointer.
  static uint8_t rank_at(const RouterPort& output, const RouterPort& input) {
    return (input.side + ~output.last_winner) & kSideMask;
  }

  void allocate_switches() {
    const List<RouterPort*> ready = ready_;
    for (RouterPort* port : ready) bid(*port);
    const size_t most = ready.size() * kMostPorts;
    mail_ = {slots_.flits.arrivals.open(most), slots_.flits.ejections.open(most),
             slots_.credits.credits.open(most), slots_.source_credits.source_credits.open(most)};
    if (all_.has_dies) {
      mail_[kDieFlits] = all_.die_flits.open(most);
      mail_[kDieCredits] = all_.die_credits.open(most);
    }
    List<RouterPort*> kept{ready.first};
    List<InputVc*> tails{all_.scratch.data()};
    for (RouterPort* port : ready) {
      InputVc& in = *port->bidder;
      if (in.phase == Phase::kForked) {
        traverse_fork(*port, in);
      } else if (in.out_port->best == port->rank) {
        tails.add_if(traverse(*port, in), &in);
      }
      kept.add_if(port->asks != 0, port);
    }
    ready_ = kept;
    slots_.flits.arrivals.close(mail_[kArrivals]);
    slots_.flits.ejections.close(mail_[kEjections]);
    slots_.credits.credits.close(mail_[kCredits]);
    slots_.source_credits.source_credits.close(mail_[kSourceCredits]);
    if (all_.has_dies) {
      all_.die_flits.close(mail_[kDieFlits]);
      all_.die_credits.close(mail_[kDieCredits]);
    }
    for (InputVc* in : tails) {
      in->out->owner = OutputVc::kNoOwner;
      release_vc(in->out - outputs_, in->front);
      pop_front(number_of(*in));
    }
  }

  /// An input port picks an output round-robin, and then the first of its ready VCs that wants that output.
  void bid(RouterPort& port) {
    const uint32_t byte = round_robin(port.asks, port.pointers.output) & ~7U;
    const uint32_t vc = kWide ? round_robin(all_.wide_asks[&port - ports_][byte / 8], port.pointers.vc)
                              : round_robin(static_cast<uint8_t>(port.asks >> byte), port.pointers.vc);
    InputVc& in = port.vcs[vc];
    port.bidder = &in;
    if (in.phase == Phase::kForked) return bid_for_branches(port, in, byte / 8);
    RouterPort& output = *in.out_port;
    const uint8_t rank = rank_at(output, port);
    output.best = std::min(output.best, rank);
    port.rank = rank;
  }

  /// A buffer is read once a cycle, so a fork asks for one branch and for those others that need the same
  /// flit.
  void bid_for_branches(RouterPort& port, const InputVc& in, uint32_t first) {
    const Fork& fork = all_.forks[number_of(in)];
    RouterPort* const sides = &port - port.side;
    uint32_t wanted = 0;
    for_each_bit(in.branches & ~in.unallocated, [&](uint32_t side) {
      if (fork.sent[side] != fork.sent[first]) return;
      wanted |= 1U << side;
      sides[side].best = std::min(sides[side].best, rank_at(sides[side], port));
    });
    port.rank = wanted;
  }

  static void take_output(RouterPort& output, const RouterPort& input) {
    output.last_winner = input.side;
    output.best = RouterPort::kNoBid;
  }

  /// A flit has won the switch. True if it is a tail.
  bool traverse(RouterPort& port, InputVc& in) {
    const uint32_t credits = --in.out->credits;
    const uint32_t buffered = --in.buffered;
    const uint32_t left = --in.left;
    *mail_[in.flit_mail]++ = in.downstream;
    *mail_[in.credit_mail]++ = in.upstream;
    port.pointers = in.pointers_after;
    take_output(*in.out_port, port);
    const bool goes_on = uint64_t{credits} * buffered * left != 0;
    if constexpr (kWide) set_wide_ask(number_of(in), in.out_port->side, goes_on);
    port.asks ^= in.ask & (static_cast<uint64_t>(goes_on) - 1);
    return left == 0;
  }

  void traverse_fork(RouterPort& port, InputVc& in) {
    const uint32_t input = number_of(in);
    Fork& fork = all_.forks[input];
    RouterPort* const sides = &port - port.side;
    for_each_bit(port.rank, [&](uint32_t side) {
      if (sides[side].best != rank_at(sides[side], port)) return;
      const uint32_t output = port_at(input, side) << VcBits | fork.out_vc[side];
      OutputVc& out = outputs_[output];
      port.pointers = {in.pointers_after.vc, static_cast<uint8_t>(8 * (side + 1))};
      take_output(sides[side], port);
      --out.credits;
      *mail_[out.mail]++ = out.downstream & ~kAtEdge;
      if (++fork.sent[side] < in.left) return;
      release_vc(output, in.front);
      in.branches &= ~(1U << side);
    });
    uint16_t slowest = in.left;
    for_each_bit(in.branches, [&](uint32_t side) { slowest = std::min(slowest, fork.sent[side]); });
    if (slowest > fork.freed) {
      ++fork.freed;
      --in.buffered;
      *mail_[in.credit_mail]++ = in.upstream;
    }
    refresh_fork(input);
    if (in.branches != 0) return;
    fork = {};
    pop_front(input);
  }

  void wake_fork(uint32_t input) {
    RouterPort& port = ports_[input >> VcBits];
    const bool listed = port.asks != 0;
    refresh_fork(input);
    ready_.add_if(!listed & (port.asks != 0), &port);
  }

  void refresh_fork(uint32_t input) {
    const InputVc& in = inputs_[input];
    const Fork& fork = all_.forks[input];
    const uint32_t arrived = fork.freed + in.buffered;
    uint32_t wants = 0;
    for_each_bit(in.branches & ~in.unallocated,
                 [&](uint32_t side) { wants |= static_cast<uint32_t>(fork.sent[side] < arrived) << side; });
    if constexpr (kWide) {
      for (uint32_t side = 0; side < kMostPorts; ++side) set_wide_ask(input, side, (wants >> side & 1U) != 0);
    } else {
      // Byte k keeps only bit k, and the sum carries that to its top.
      constexpr uint64_t kLowBits = 0x0101010101010101;
      const uint64_t spread = ((wants * kLowBits & 0x8040201008040201) + 0x7f * kLowBits) >> 7 & kLowBits;
      uint64_t& asks = ports_[input >> VcBits].asks;
      asks = (asks & ~(kLowBits << (input & kVcMask))) | spread << (input & kVcMask);
    }
  }

  void release_vc(uint32_t output, uint32_t visit) {
    RouterPort& port = ports_[output >> VcBits];
    port.free |= 1U << (output & kVcMask);
    port.flits_out += all_.visits[visit].flits;
    if (port.parked != 0) unpark(output >> VcBits);
    if ((outputs_[output].downstream & kAtEdge) != 0)
      slots_.flits.deliveries.push_back({output >> VcBits, all_.visits[visit].tag});
  }

  void pop_front(uint32_t input) {
    InputVc& in = inputs_[input];
    const uint32_t done = in.front;
    in.front = std::exchange(all_.visits[done].next, all_.spare_visit);
    all_.spare_visit = done;
    in.phase = Phase::kIdle;
    if (in.buffered > 0) route_front(input);
  }

  Routers& all_;
  const CycleSlots& slots_;
  RouterPort* const ports_;
  InputVc* const inputs_;
  OutputVc* const outputs_;
  List<RouterPort*> ready_;
  List<uint32_t> waiting_;
  /// Where the next item of each Mail goes.
  std::array<uint32_t*, 6> mail_{};
};

}  // namespace

// With BMI, each bit scan and shift is one instruction.
#if defined(__x86_64__) && !defined(__clang__)
__attribute__((target_clones("arch=x86-64-v3", "default")))
#endif
__attribute__((flatten)) void
step_routers(Routers& routers, const CycleSlots& slots) {
  if (routers.vc_bits == 2) return RouterCycle<2>(routers, slots).run();
  if (routers.vc_bits == 3) {
    RouterCycle<3>(routers, slots).run();
  } else {
    RouterCycle<5>(routers, slots).run();
  }
}

}  // namespace tilecast::mesh
