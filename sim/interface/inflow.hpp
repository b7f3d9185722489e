#pragma once

#include <vector>

#include "kernels/pixels.hpp"
#include "sim/fabric.hpp"
#include "sim/interface/timed_count.hpp"

namespace tilecast {

/// The pixels that a port has assembled. Tasks write to it, so it has cache lines of its own.
struct alignas(64) PortBuffer {
  PortBuffer(int64_t channels, Element element) : pixels(channels, element) {}

  PixelRing pixels;
  /// Those before this are no longer needed.
  int64_t oldest = 0;
};

/// The receiver's end of a flow. Packets may overtake each other on different virtual channels; it puts them
/// back in order, joins their bytes into pixels, and grants the sender room as pixels are freed.
class alignas(64) Inflow {
 public:
  Inflow(ReceiverId id, const Fabric& fabric, PortBuffer& buffer, Alarm& alarm);

  const Receiver& receiver() const { return receiver_; }
  FlowId flow() const { return flow_id_; }
  int64_t arrived() const { return received_bytes_ / pixel_bytes_; }
  const int64_t& received_bytes() const { return received_bytes_; }
  int64_t pixel_bytes() const { return pixel_bytes_; }
  /// Grants the inlet's whole room from that cycle, if the stage is gated.
  void open(Cycle cycle);
  void receive(const Message& message, Cycle now) {
    if (message.offset != received_bytes_ || needs_care_) [[unlikely]]
      return receive_with_care(message, now);
    received_bytes_ += message.size;
    if (received_bytes_ >= notice_bytes_) notice(now);
  }
  /// Moves the pixels that have arrived into the port: now, or in tasks.
  void unload();
  void unload_in_tasks();
  /// Whether that many pixels have arrived. If not, the alarm rings when they have.
  bool has(int64_t pixels) {
    if (received_bytes_ >= pixels * pixel_bytes_) return true;
    ring_bytes_ = pixels * pixel_bytes_;
    notice_bytes_ = std::min(ring_bytes_, pixel_end_bytes_);
    return false;
  }
  /// By `cycle`, the engine has finished with that many of the pixels that it reads.
  void free(int64_t pixels, Cycle cycle) {
    if (pixels != freed_) send_grant(pixels - std::exchange(freed_, pixels), cycle);
  }
  /// Whether all of the batch has arrived. If not, the alarm rings when it has.
  bool has_all() { return has(fabric_.frames * pixels_per_frame_); }

  /// From now on it keeps packets as they come, and rings for each.
  void keep_packets() { keeps_packets_ = needs_care_ = true; }
  bool has_packet() const { return !kept_.empty(); }
  /// The bytes of the oldest, which are zeros in a run without values. Their room is granted.
  std::vector<std::byte> take_packet(Cycle now);
  void add_counters(Counters& counters) const { counters.most_held[id_.value] = most_held_; }

  /// The next in a chain of its FlowEnds.
  Inflow* next = nullptr;

 private:
  void receive_with_care(const Message& message, Cycle now);
  /// Does what is due for the pixels that are now whole.
  void notice(Cycle now);
  void assemble(int64_t pixels);
  void store(const std::byte* pixel);
  void send_grant(int64_t pixels, Cycle now);

  /// What every packet reads comes first, so that it takes few cache lines.
  FlowId flow_id_;
  /// It has an observer, keeps packets, or has some that came early.
  bool needs_care_;
  bool has_unread_;
  bool is_watched_;
  bool keeps_packets_ = false;
  int64_t received_bytes_ = 0;
  /// The lesser of the next two: the bytes at which the alarm rings, and the next pixel's end if each counts.
  int64_t notice_bytes_;
  int64_t ring_bytes_ = kNever;
  int64_t pixel_end_bytes_;
  int64_t pixel_bytes_;
  Alarm& alarm_;

  int64_t freed_ = 0;
  const GrantWire& wire_;
  Cycle grant_cycles_;
  Observer* observer_;
  /// Each is a packet's stretch of the stream.
  std::vector<Range> early_;
  std::vector<Range> kept_;
  int64_t unloaded_ = 0;
  int64_t unread_ = 0;
  TimedCount let_go_;
  int64_t most_held_ = 0;

  /// Tasks read these.
  alignas(64) ReceiverId id_;
  const Receiver& receiver_;
  const Flow& flow_;
  const Inlet& inlet_;
  const Fabric& fabric_;
  PortBuffer& buffer_;
  bool is_packed_;

  /// These belong to the tasks, and so have cache lines of their own.
  alignas(64) std::vector<int32_t> unpacked_;
  /// The next pixel to be stored: where its frame starts, and its place among the flow's pixels in that
  /// frame.
  int64_t frame_start_ = 0;
  int64_t index_ = 0;
  int64_t pixels_per_frame_;
};

}  // namespace tilecast
