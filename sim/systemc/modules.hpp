// The chip as SystemC modules. Each wraps a plain class and has one SC_METHOD, woken by timed events.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <systemc>

#include "sim/host/host.hpp"
#include "sim/network/network.hpp"
#include "sim/tile/tile.hpp"

namespace tilecast {

struct MeshInterface : virtual sc_core::sc_interface, MeshAccess {};
struct GrantInterface : virtual sc_core::sc_interface, GrantWires {};

/// Converts between cycles and SystemC's time.
class Clock {
 public:
  explicit Clock(double mhz) : period_(sc_core::sc_time(1 / mhz, sc_core::SC_US).value()) {}

  Cycle now() const { return static_cast<Cycle>(sc_core::sc_time_stamp().value() / period_); }
  /// The cycle in which another process is next due.
  Cycle last_cycle_alone() const {
    return static_cast<Cycle>((sc_core::sc_time_stamp() + sc_core::sc_time_to_pending_activity()).value() /
                              period_);
  }
  /// From SystemC's present to that cycle; zero if it has begun.
  sc_core::sc_time until(Cycle cycle) const {
    const uint64_t present = sc_core::sc_time_stamp().value();
    return sc_core::sc_time::from_value(std::max(cycle * period_, present) - present);
  }

 private:
  uint64_t period_;
};

/// Steps the busy routers. It runs ahead of SystemC's time for as long as no other process is due.
class MeshModule final : public sc_core::sc_module, public MeshInterface {
 public:
  MeshModule(const sc_core::sc_module_name& name, const Program& program);

  void attach(Attachment at, Terminal& terminal) override { network_.attach(at, terminal); }
  void poke(Attachment at, Cycle cycle) override;
  void pause(Attachment at, Cycle until) override { network_.pause(at, until); }
  const Network& network() const { return network_; }
  bool was_interrupted() const { return interrupted_; }

 private:
  SC_HAS_PROCESS(MeshModule);
  void run();

  Clock clock_;
  Network network_;
  sc_core::sc_event due_;
  bool running_ = true;
  bool interrupted_ = false;
  uint32_t steps_ = 0;
};

class GrantChannel final : public sc_core::sc_prim_channel, public GrantInterface {
 public:
  GrantChannel(const char* name, const Dataflow& dataflow)
      : sc_prim_channel(name), wires_(dataflow.receivers.size()) {}

  void connect(ReceiverId receiver, Outflow& outflow, size_t index) override {
    wires_[receiver] = {&outflow, index};
  }
  void grant(ReceiverId receiver, int64_t pixels, Cycle cycle) override {
    wires_[receiver].first->grant(wires_[receiver].second, pixels, cycle);
  }

 private:
  IdVector<ReceiverId, std::pair<Outflow*, size_t>> wires_;
};

/// What tiles and the host have in common: two ports, and a method that runs when the alarm rings.
class AttachedModule : public sc_core::sc_module, public Alarm {
 public:
  sc_core::sc_port<MeshInterface> mesh{"mesh"};
  sc_core::sc_port<GrantInterface> grants{"grants"};

  void ring(Cycle cycle) final { alarm_.notify(clock_.until(cycle)); }

 protected:
  AttachedModule(const sc_core::sc_module_name& name, const SimulatedStage& simulated, Attachment at);
  /// Called once the ports are bound.
  virtual void build(const Fabric& fabric) = 0;
  virtual void advance(Cycle now) = 0;

 private:
  SC_HAS_PROCESS(AttachedModule);
  void end_of_elaboration() final;
  void run() { advance(clock_.now()); }

  const SimulatedStage& simulated_;
  Attachment at_;
  Clock clock_;
  sc_core::sc_event alarm_;
};

class TileModule final : public AttachedModule {
 public:
  TileModule(const sc_core::sc_module_name& name, const SimulatedStage& simulated, Position at,
             std::vector<UnitId> units)
      : AttachedModule(name, simulated, {at, kLocal}), units_(std::move(units)) {}

  Tile& tile() const { return *tile_; }

 private:
  void build(const Fabric& fabric) override { tile_ = std::make_unique<Tile>(fabric, units_); }
  void advance(Cycle now) override { tile_->advance(now); }

  std::vector<UnitId> units_;
  std::unique_ptr<Tile> tile_;
};

class HostModule final : public AttachedModule {
 public:
  /// Told of each frame's end. False ends the run.
  using FrameEnd = std::function<bool(Cycle)>;

  HostModule(const sc_core::sc_module_name& name, const SimulatedStage& simulated,
             const SimulationOptions& options, FrameEnd frame_end)
      : AttachedModule(name, simulated, simulated.program.host_ports.front()),
        options_(options),
        frame_end_(std::move(frame_end)) {}

  const Host& host() const { return *host_; }
  /// What the host's own work threw. SystemC would turn it into a report of its own.
  std::exception_ptr failure() const { return failure_; }

 private:
  void build(const Fabric& fabric) override { host_ = std::make_unique<Host>(fabric, options_); }
  void advance(Cycle now) override;

  const SimulationOptions& options_;
  FrameEnd frame_end_;
  std::unique_ptr<Host> host_;
  std::exception_ptr failure_;
};

}  // namespace tilecast
