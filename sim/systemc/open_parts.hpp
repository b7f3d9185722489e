// The two ways in which a user's models join the chip.
#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include "sim/chip_module.hpp"
#include "sim/systemc/scheduler.hpp"

namespace tilecast {

/// Turns a memory's accesses into TLM-2.0 transactions, one at a time.
class MemorySocket final : public sc_core::sc_module, public MemoryModel {
 public:
  MemorySocket(const sc_core::sc_module_name& name, std::string memory, Scheduler& scheduler, Alarm& alarm);

  tlm_utils::simple_initiator_socket<MemorySocket> socket{"socket"};

  void serve(MemoryAccess& access) override;
  Cycle done_at() const override { return done_at_; }
  /// Whether a transaction is under way, as one may be after a failure.
  bool is_serving() const { return done_at_ == kNever; }

 private:
  SC_HAS_PROCESS(MemorySocket);
  void run();
  void transport(Range addresses, std::byte* bytes);

  std::string memory_;
  Scheduler& scheduler_;
  Alarm& alarm_;
  sc_core::sc_event asked_;
  MemoryAccess* access_ = nullptr;
  Cycle done_at_ = 0;
};

class OpenTile final : public TilePort {
 public:
  OpenTile(Position at, Scheduler& scheduler);

  const sc_core::sc_event& packet_waits() const override { return packet_waits_; }
  std::optional<TilePacket> receive() override;
  void send(FlowId flow, std::span<const std::byte> bytes) override;

  StandInSlot slot;

 private:
  Position at_;
  Scheduler& scheduler_;
  sc_core::sc_event packet_waits_;
};

}  // namespace tilecast
