// The chip inside someone else's SystemC simulation, cycle by cycle. docs/cpp.md has the protocol.
#pragma once

#include <memory>
#include <span>
#include <systemc>
#include <tlm>

#include "sim/simulate.hpp"
#include "sim/tile_packet.hpp"

namespace tilecast {

/// Through this, a user's module takes a tile's place.
class TilePort : public virtual sc_core::sc_interface {
 public:
  /// Notified while a packet waits.
  virtual const sc_core::sc_event& packet_waits() const = 0;
  /// The next packet, if one waits. Its room goes back to its sender, so a slow module holds that up.
  virtual std::optional<TilePacket> receive() = 0;
  /// Queues bytes of a flow that starts at this tile. Whole pixels enter the mesh from the next cycle on.
  virtual void send(FlowId flow, std::span<const std::byte> bytes) = 0;
};

/// The parts for which the user brings models.
struct OpenParts {
  std::vector<std::string> memories;
  std::vector<Position> tiles;
};

class ChipModule final : public sc_core::sc_module {
 public:
  ChipModule(const sc_core::sc_module_name& name, Program program, const OpenParts& open = {});
  ~ChipModule() override;

  const Program& program() const { return program_; }
  /// Of an open memory. Bind it to a target that has `b_transport`.
  tlm::tlm_initiator_socket<>& memory_socket(const std::string& memory);
  /// What a memory must hold from address 0 before a start: its weights, and room for its spills.
  std::vector<std::byte> memory_image(const std::string& memory) const;
  /// Of an open tile.
  TilePort& tile_port(Position at);

  /// Starts that many frames on an empty chip, now. Without `values`, packets carry none.
  void start(int64_t frames, HostValues* values = nullptr);
  bool is_busy() const;
  /// Notified as each frame ends, and as it stops being busy.
  const sc_core::sc_event& frame_done() const { return frame_done_; }
  const sc_core::sc_event& done() const { return done_; }
  /// Of the latest start, so far. Throws what ended the run, if it failed.
  const Counters& counters() const;

 private:
  struct Inside;

  Program program_;
  sc_core::sc_event frame_done_;
  sc_core::sc_event done_;
  std::unique_ptr<Inside> inside_;
};

}  // namespace tilecast
