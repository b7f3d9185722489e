#pragma once

#include <string>
#include <vector>

#include "sim/network/calendar.hpp"
#include "sim/network/die_links.hpp"
#include "sim/network/router.hpp"
#include "sim/network/terminal.hpp"

namespace tilecast {

/// The mesh: input-queued routers with virtual channels, credits and round-robin allocation, flit by flit.
/// docs/mesh.md follows one flit through it. network.cpp moves flits and credits between routers and
/// terminals, and router.cpp is the routers' cycle.
class Network final : public MeshAccess {
 public:
  /// Several meshes lie one below the other, with no links between them.
  /// If `in_use` is not empty, packets pass only the routers that it marks, by their number in one mesh.
  explicit Network(const Topology& topology, int32_t meshes = 1, const std::vector<bool>& in_use = {});

  TerminalId attach(Attachment at, Terminal& terminal) override;
  void poke(TerminalId terminal, Cycle cycle) override;
  void pause(TerminalId terminal, Cycle until) override;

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
  struct alignas(32) Edge {
    Terminal* terminal = nullptr;
    /// The channel of its latest packet, and the flits of that which are yet to be sent.
    mesh::Channel* channel = nullptr;
    int32_t left = 0;
    bool awake = false;
    /// It has been poked, and has not since answered that it has nothing.
    bool has_work = false;
    Cycle paused_until = 0;
  };

  /// The router of that port, which is null unless it is in use, and the port's number there.
  std::pair<const mesh::Router*, Side> port_of(Attachment at) const;
  /// Calls `visit(index, router, side)` for the ports in use, with their places in the lists of PortFlits.
  template <class Visit>
  void for_each_port(const Visit& visit) const;
  mesh::Slot& slot_at(Cycle cycle) { return wheel_[cycle & wheel_mask_]; }
  const mesh::Slot& slot_at(Cycle cycle) const { return wheel_[cycle & wheel_mask_]; }
  int32_t ports() const { return kLocal + one_mesh_.tiles_per_router; }
  /// The routers in use, with room for their links.
  void add_routers(const std::vector<bool>& in_use);
  mesh::RunningLink& add_link(int32_t depth);
  void add_outputs(mesh::Router& router, const Topology& topology);
  void add_inputs(mesh::Router& router, Position place);
  Cycle next_due() const;
  void withhold_credits();
  void return_credits();
  void wake_source(Edge& edge);
  void inject(mesh::Worklist<mesh::Channel*>& arrivals);
  bool start_packet(Edge& edge);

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
  /// No terminal is paused beyond this. Those that are paused owe a credit for each of these channels.
  Cycle paused_until_ = 0;
  std::vector<mesh::Channel*> withheld_;
  mesh::Routers state_;
  /// For each place, the number of its router if that is in use, or -1.
  std::vector<int32_t> router_at_;
  /// One for each port of those routers that has no link. The first is for all that are attached elsewhere,
  /// and have no packets.
  std::vector<Edge> edges_ = std::vector<Edge>(1);
  mesh::StepRouters step_routers_;
  std::optional<mesh::DieLinks> die_links_;
  mesh::Worklist<Edge*> awake_sources_;

  std::vector<mesh::Slot> wheel_;
  Cycle wheel_mask_;
  Calendar pokes_;
};

}  // namespace tilecast
