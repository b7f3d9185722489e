#pragma once

#include <string>
#include <vector>

#include "sim/network/calendar.hpp"
#include "sim/network/die_links.hpp"
#include "sim/network/state.hpp"
#include "sim/network/terminal.hpp"

namespace tilecast {

/// The mesh: input-queued routers with virtual channels, credits and round-robin allocation, flit by flit.
/// docs/mesh.md follows one flit through it. network.cpp moves flits and credits between routers and
/// terminals; router.cpp is one router's cycle.
class Network final : public MeshAccess {
 public:
  /// Several meshes lie one below the other, with no links between them.
  /// If `in_use` is not empty, packets pass only the routers that it marks, by their number in one mesh.
  explicit Network(const Topology& topology, int32_t meshes = 1, const std::vector<bool>& in_use = {});

  void attach(Attachment at, Terminal& terminal) override;
  void poke(Attachment at, Cycle cycle) override;
  void pause(Attachment at, Cycle until) override;

  /// The next cycle in which anything can happen. kNever if nothing will, unless a terminal pokes.
  Cycle next_cycle() const { return next_; }
  /// Simulates that cycle.
  void step();
  /// Goes on to the end of a cycle, which must not be later than that. Cycle 0 waits for the first pokes.
  void reach(Cycle cycle) {
    if (cycle == next_) return step();
    if (cycle > 0) now_ = cycle;
  }

  /// A packet counts at an output when its tail has crossed the switch.
  PortFlits flits() const;
  /// The outputs, by their places in those lists, for which a flit waits only for want of a credit.
  std::vector<int32_t> stalled_ports() const;
  /// Whether every buffer is empty and every credit of a router in use is back.
  bool at_rest() const;
  /// When it is not at rest and nothing can happen: the links that wait for each other, a line each.
  std::vector<std::string> waits() const;

 private:
  static constexpr Cycle kInjectionCycles = 2;

  /// The sender and the receiver on one port.
  struct Edge {
    Terminal* terminal = nullptr;
    /// Flits of the current packet that are yet to be sent, and its virtual channel.
    int32_t left = 0;
    uint32_t vc = 0;
    bool awake = false;
    /// It has been poked, and has not since answered that it has nothing.
    bool has_work = false;
    int64_t injected = 0;
    Cycle paused_until = 0;
    std::vector<uint32_t> withheld;
  };

  uint32_t port_of(Attachment at) const {
    const int32_t top = at.router.y < one_mesh_.height ? 0 : one_mesh_.height;
    at.router.y -= top;
    const Position router = one_mesh_.router_of(at.router);
    return size_.index({router.x, router.y + top}) << mesh::kSideBits | one_mesh_.port_to(at);
  }
  mesh::Slot& slot_at(Cycle cycle) { return wheel_[cycle & wheel_mask_]; }
  bool has_link(Attachment at) const {
    return one_mesh_.has_link({at.router.x, at.router.y % one_mesh_.height}, at.side);
  }
  /// `side` may be any of a router's ports.
  void connect(int32_t router, Side side, const Topology& topology);
  Cycle next_due() const;
  void schedule_poke(uint32_t port, Cycle cycle);
  void take_poke(uint32_t port);
  void eject(mesh::Slot& due);
  void wake_source(uint32_t port);
  void inject();
  bool start_packet(uint32_t port);

  MeshSize one_mesh_;
  MeshSize size_;
  uint32_t vcs_;
  uint32_t vc_bits_;
  int32_t depth_;
  int32_t die_depth_;
  /// From a switch grant to the flit's arrival, and to the use of its slot's credit.
  Cycle flight_cycles_;
  Cycle credit_cycles_;

  Cycle now_ = -1;
  Cycle next_ = kNever;
  /// No terminal is paused beyond this.
  Cycle paused_until_ = 0;
  mesh::Routers state_;
  mesh::SparseVector<uint16_t> source_credits_;
  std::vector<Edge> edges_;
  mesh::DieLinks die_links_;
  std::vector<uint32_t> awake_sources_;

  std::vector<mesh::Slot> wheel_;
  Cycle wheel_mask_;
  Calendar pokes_;
};

}  // namespace tilecast
