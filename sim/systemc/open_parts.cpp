#include "sim/systemc/open_parts.hpp"

#include "support/error.hpp"

namespace tilecast {

MemorySocket::MemorySocket(const sc_core::sc_module_name& name, std::string memory, Scheduler& scheduler,
                           Alarm& alarm)
    : sc_module(name), memory_(std::move(memory)), scheduler_(scheduler), alarm_(alarm) {
  // A target may wait, so this must be a thread.
  SC_THREAD(run);
}

void MemorySocket::serve(MemoryAccess& access) {
  access_ = &access;
  done_at_ = kNever;
  asked_.notify(sc_core::SC_ZERO_TIME);
}

void MemorySocket::run() {
  for (;;) {
    while (!is_serving()) wait(asked_);
    std::byte* bytes = access_->bytes.data();
    for (const Range piece : access_->pieces) {
      if (scheduler_.is_running()) transport(piece, bytes);
      bytes += piece.size();
    }
    done_at_ = scheduler_.clock().next_edge();
    alarm_.ring(0);
  }
}

void MemorySocket::transport(Range addresses, std::byte* bytes) {
  tlm::tlm_generic_payload payload;
  payload.set_command(access_->is_write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  payload.set_address(addresses.begin);
  payload.set_data_ptr(reinterpret_cast<unsigned char*>(bytes));
  payload.set_data_length(addresses.size());
  payload.set_streaming_width(addresses.size());
  sc_core::sc_time delay;
  socket->b_transport(payload, delay);
  wait(delay);
  if (payload.is_response_ok()) return;
  scheduler_.end(std::make_exception_ptr(
      InputError(fmt::format("the model of memories.{} gave {} for a {} of {} bytes at {:#x}", memory_,
                             payload.get_response_string(), access_->is_write ? "write" : "read",
                             addresses.size(), addresses.begin))));
}

OpenTile::OpenTile(Position at, Scheduler& scheduler) : at_(at), scheduler_(scheduler) {
  slot.notify = [this] { packet_waits_.notify(sc_core::SC_ZERO_TIME); };
}

std::optional<TilePacket> OpenTile::receive() {
  if (!scheduler_.is_running() || slot.present == nullptr) return std::nullopt;
  return slot.present->receive(scheduler_.clock().now());
}

void OpenTile::send(FlowId flow, std::span<const std::byte> bytes) {
  if (!scheduler_.is_running()) return;
  try {
    at_place("the model of the tile at " + position_text(at_), [&] {
      require(slot.present != nullptr, "it sends while no stage is on the tile");
      slot.present->send(flow, bytes, scheduler_.clock().now());
    });
  } catch (const InputError&) {
    scheduler_.end(std::current_exception());
  }
}

}  // namespace tilecast
