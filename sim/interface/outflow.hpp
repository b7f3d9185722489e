#pragma once

#include <boost/container/small_vector.hpp>
#include <limits>
#include <utility>
#include <vector>

#include "sim/fabric.hpp"
#include "sim/interface/timed_count.hpp"

namespace tilecast {

/// The sender's end of a flow: its queue, and the room that each receiver has granted.
class alignas(64) Outflow {
 public:
  Outflow(FlowId id, const Fabric& fabric, Alarm& alarm);
  Outflow(const Outflow&) = delete;

  const Flow& flow() const { return flow_; }
  /// Where to write the next pixels. Only in a run with values, and by a maker only in a task.
  std::byte* append(int64_t pixels);
  /// The bytes come from `maker`, perhaps after their packets have left. It then calls `set_made`, with all
  /// the pixels that its tasks so far will have appended.
  void set_maker(Arithmetic& maker) {
    maker_ = &maker;
    made_pixels_ = 0;
  }
  void set_made(int64_t pixels) { made_pixels_ = pixels; }
  /// Sees to it that a task that is added next finds that many pixels appended.
  void demand(int64_t pixels) {
    if (made_pixels_ < pixels) maker_->catch_up();
  }
  /// The next bytes of the stream for one receiver, to whom packets have brought them. They last until the
  /// next `append`.
  const std::byte* take(size_t reader, int64_t bytes) {
    return queue_.data() + std::exchange(taken_[reader], taken_[reader] + bytes);
  }
  /// That many more pixels enter the queue in `cycle`.
  void produce(int64_t pixels, Cycle cycle) { grant(produced_, pixels, cycle); }
  /// `room` is that of a receiver's GrantWire.
  void grant(TimedCount& room, int64_t pixels, Cycle cycle) {
    room.add(pixels, cycle);
    if (ready_at_ > cycle) find_ready_cycle(-1);
  }
  /// A gated receiver's first grant.
  void open(TimedCount& room, int64_t pixels, Cycle cycle);
  /// When every receiver has made that. A memory's alarm rings then.
  Cycle opens_at() const { return closed_ > 0 ? kNever : opened_at_; }
  const int64_t& sent_pixels() const { return sent_pixels_; }
  /// Whether that many pixels have left the queue. If not, the alarm rings when they have.
  bool has_sent(int64_t pixels) {
    if (sent_pixels_ < pixels) ring_when_sent_ = pixels;
    return sent_pixels_ >= pixels;
  }

  bool can_send(Cycle now) const { return ready_at_ <= now; }
  /// A packet of all that is ready and granted, up to the longest allowed.
  Packet send(Cycle now);
  void add_counters(Counters& counters) const {
    counters.flows[id_] = {sent_bytes_, sent_flits_, most_queued_};
  }

 private:
  /// When that many pixels will have been made and granted; kNever if that is not known yet.
  Cycle may_send(int64_t pixels) const;
  void find_ready_cycle(Cycle now);
  void gather_from(Cycle now);

  /// What every packet reads comes first, so that it takes few cache lines.
  Cycle ready_at_ = kNever;
  int64_t sent_bytes_ = 0;
  int64_t sent_flits_ = 0;
  int64_t sent_pixels_ = 0;
  int64_t most_queued_ = 0;
  /// A pixel may go when it has been produced, and each receiver has granted room for it. All had granted
  /// this many when they were last looked at.
  int64_t granted_ = 0;
  int64_t ring_when_sent_ = kNever;
  int64_t pixel_bytes_;
  const Hop* route_;
  Messages& messages_;
  Observer* observer_;
  int64_t turn_;
  FlowId id_;
  int32_t readers_;
  int32_t most_bytes_;
  bool gathers_;
  /// The next packet waits for this count of pixels, from when it could leave or from the last one on.
  int64_t gathered_pixels_ = 1;
  const NocConfig& noc_;
  TimedCount produced_;
  std::vector<TimedCount> rooms_;
  const Fabric& fabric_;
  Alarm& alarm_;
  const Flow& flow_;

  int64_t frame_end_pixels_ = 0;
  Cycle sent_at_ = 0;
  int64_t closed_ = 0;
  Cycle opened_at_ = 0;
  /// Without a maker, a pixel is appended before it is produced.
  int64_t made_pixels_ = std::numeric_limits<int64_t>::max();

  /// These belong to the tasks, and so have a cache line of their own.
  alignas(64) std::vector<std::byte> queue_;
  size_t queue_end_ = 0;
  Arithmetic* maker_ = nullptr;
  /// For each receiver, how far into the queue it has got.
  boost::container::small_vector<size_t, 8> taken_;
};

/// Writes a pixel as the flow carries it, from its elements at their own width.
void pack_pixel(std::byte* to, const std::byte* elements, const Flow& flow);

}  // namespace tilecast
