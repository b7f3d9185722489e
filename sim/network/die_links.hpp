// The links between dies. A flit that has crossed a router's switch waits its turn for the link. It already
// has a credit, so the queue is bounded and always drains.
#pragma once

#include <queue>
#include <tuple>

#include "arch/topology/topology.hpp"
#include "sim/network/state.hpp"
#include "sim/network/terminal.hpp"

namespace tilecast::mesh {

class DieLinks {
 public:
  /// `flight_cycles` and `credit_cycles` are a router's own, without any link's.
  DieLinks(const Link& link, size_t links, Cycle flight_cycles, Cycle credit_cycles)
      : flit_cycles_(link.flit_cycles),
        flight_cycles_(flight_cycles + link.cycles),
        credit_cycles_(credit_cycles + link.cycles),
        free_at_(links) {}

  Cycle next_due() const { return under_way_.empty() ? kNever : std::get<Cycle>(under_way_.top()); }

  /// Takes its own share of what the routers have sent in this cycle.
  void send(const Routers& routers, const CycleSlots& sent, Cycle now) {
    sent.arrivals->erase_if([&](Channel* input) {
      if (!input->link->joins_dies) return false;
      Cycle& free_at = free_at_[input->link - routers.links.data()];
      free_at = std::max(free_at, now) + flit_cycles_;
      under_way_.emplace(free_at - 1 + flight_cycles_, true, input);
      return true;
    });
    sent.credits->erase_if([&](Channel* output) {
      if (output->link->joins_dies) under_way_.emplace(now + credit_cycles_, false, output);
      return output->link->joins_dies;
    });
  }

  void deliver(Slot& due, Cycle now) {
    for (; next_due() <= now; under_way_.pop()) {
      const auto [cycle, is_flit, channel] = under_way_.top();
      (is_flit ? due.arrivals : due.credits).add(channel);
    }
  }

 private:
  using Item = std::tuple<Cycle, bool, Channel*>;

  Cycle flit_cycles_;
  Cycle flight_cycles_;
  Cycle credit_cycles_;
  /// By link.
  std::vector<Cycle> free_at_;
  std::priority_queue<Item, std::vector<Item>, std::greater<>> under_way_;
};

}  // namespace tilecast::mesh
