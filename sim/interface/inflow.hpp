#pragma once

#include <optional>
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
class Inflow {
 public:
  Inflow(ReceiverId id, const Fabric& fabric, PortBuffer& buffer);

  const Receiver& receiver() const { return receiver_; }
  const int64_t& arrived() const { return arrived_; }
  /// Grants the inlet's whole room from that cycle, if the stage is gated.
  void open(Cycle cycle);
  void receive(int64_t tag, Cycle now);
  /// Moves the pixels that have arrived into the port: now, or in tasks.
  void unload();
  void unload_in_tasks();
  /// Whether that many pixels have arrived. If not, the alarm rings when they have.
  bool has(int64_t pixels) {
    if (arrived_ < pixels) ring_when_arrived_ = pixels;
    return arrived_ >= pixels;
  }
  /// By `cycle`, the engine has finished with that many of the pixels that it reads.
  void free(int64_t pixels, Cycle cycle);
  /// Whether all of the batch has arrived. If not, the alarm rings when it has.
  bool has_all() { return has(fabric_.frames * pixels_per_frame_); }

  /// From now on it keeps packets as they come, and rings for each.
  void keep_packets() { keeps_packets_ = true; }
  bool has_packet() const { return !kept_.empty(); }
  /// The bytes of the oldest, which are zeros in a run without values. Their room is granted.
  std::vector<std::byte> take_packet(Cycle now);
  void add_counters(Counters& counters) const { counters.most_held[id_.value] = most_held_; }

 private:
  void read(int64_t tag);
  void assemble(int64_t pixels);
  void store(const std::byte* pixel);
  void send_grant(int64_t pixels, Cycle now);

  ReceiverId id_;
  const Receiver& receiver_;
  const Flow& flow_;
  const Inlet& inlet_;
  const Fabric& fabric_;
  PortBuffer& buffer_;
  int64_t pixel_bytes_;
  bool is_packed_;
  bool has_unread_;
  bool keeps_packets_ = false;
  Cycle grant_cycles_;

  std::vector<int64_t> early_;
  /// The bytes of each packet that is kept, as a stretch of the stream.
  std::vector<Range> kept_;
  int64_t unloaded_ = 0;
  int64_t received_bytes_ = 0;
  int64_t arrived_ = 0;
  std::optional<int64_t> ring_when_arrived_;
  int64_t freed_ = 0;
  int64_t unread_ = 0;
  TimedCount let_go_;
  int64_t most_held_ = 0;

  /// These belong to the tasks, and so have cache lines of their own.
  alignas(64) std::vector<int32_t> unpacked_;
  /// The next pixel to be stored: where its frame starts, and its place among the flow's pixels in that
  /// frame.
  int64_t frame_start_ = 0;
  int64_t index_ = 0;
  int64_t pixels_per_frame_;
};

}  // namespace tilecast
