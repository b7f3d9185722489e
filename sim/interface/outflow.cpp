#include "sim/interface/outflow.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/narrow_sums.hpp"

namespace tilecast {

Outflow::Outflow(FlowId id, const Fabric& fabric, Alarm& alarm)
    : pixel_bytes_(fabric.stage.flows[id].pixel_bytes()),
      route_(fabric.stage.flows[id].route.data()),
      messages_(fabric.messages),
      observer_(fabric.observer),
      turn_(fabric.turn),
      id_(id),
      readers_(static_cast<int32_t>(fabric.dataflow.flows[id].receivers.size())),
      noc_(fabric.program.arch.noc),
      fabric_(fabric),
      alarm_(alarm),
      flow_(fabric.stage.flows[id]) {
  most_bytes_ = static_cast<int32_t>(noc_.payload_bytes(is_multicast(flow_.route)));
  gathers_ = flow_.hold_cycles > 0 && flow_.pixels_per_frame() > 0;
  if (gathers_) gather_from(0);
  // The wires point into it.
  rooms_.reserve(readers_);
  for (const ReceiverId to : fabric.dataflow.flows[id].receivers) {
    const Receiver& receiver = fabric.dataflow.receivers[to];
    GrantWire& wire = fabric.grants[to] = {.outflow = this, .reader = taken_.size()};
    taken_.push_back(0);
    if (receiver.unit) {
      wire.room =
          &rooms_.emplace_back(fabric.is_gated ? 0 : inlet_of(fabric.stage, receiver).capacity_pixels);
      closed_ += fabric.is_gated ? 1 : 0;
    } else if (const std::optional<Extent>& extent = fabric.extents[id]) {
      wire.room = &rooms_.emplace_back(extent->queue_pixels);
    }
  }
}

void Outflow::open(TimedCount& room, int64_t pixels, Cycle cycle) {
  grant(room, pixels, cycle);
  opened_at_ = std::max(opened_at_, cycle);
  if (--closed_ == 0 && !flow_.source && fabric_.extents[id_]) alarm_.ring(opened_at_);
}

std::byte* Outflow::append(int64_t pixels) {
  if (maker_ == nullptr) fabric_.messages.work().finish();
  const size_t bytes = pixels * pixel_bytes_;
  if (queue_end_ + bytes > queue_.size()) {
    const size_t done = taken_.empty() ? queue_end_ : std::ranges::min(taken_);
    queue_end_ -= done;
    if (queue_end_ > 0) std::memmove(queue_.data(), queue_.data() + done, queue_end_);
    for (size_t& taken : taken_) taken -= done;
    queue_.resize(std::max(queue_.size(), 2 * (queue_end_ + bytes)));
  }
  queue_end_ += bytes;
  return queue_.data() + queue_end_ - bytes;
}

Cycle Outflow::may_send(int64_t pixels) const {
  Cycle cycle = produced_.reaches(pixels);
  if (pixels <= granted_) return cycle;
  for (auto room = rooms_.begin(); room != rooms_.end() && cycle != kNever; ++room)
    cycle = std::max(cycle, room->reaches(pixels));
  return cycle;
}

void Outflow::gather_from(Cycle now) {
  sent_at_ = now;
  while (frame_end_pixels_ <= sent_pixels_) frame_end_pixels_ += flow_.pixels_per_frame();
  gathered_pixels_ = std::min({sent_pixels_ + flow_.gather_pixels,
                               ceil_div(sent_bytes_ + most_bytes_, pixel_bytes_), frame_end_pixels_});
}

void Outflow::find_ready_cycle(Cycle now) {
  const Cycle poked = std::exchange(ready_at_, may_send(sent_pixels_ + 1));
  if (ready_at_ == kNever) return;
  if (gathered_pixels_ > sent_pixels_ + 1)
    ready_at_ = std::min(may_send(gathered_pixels_), std::max(ready_at_, sent_at_) + flow_.hold_cycles);
  if (ready_at_ > now && ready_at_ != poked) fabric_.mesh.poke(fabric_.terminal, ready_at_);
}

Packet Outflow::send(Cycle now) {
  int64_t pixels = produced_.at(now);
  most_queued_ = std::max(most_queued_, pixels - sent_pixels_);
  if (pixels > granted_) {
    granted_ = std::numeric_limits<int64_t>::max();
    for (TimedCount& room : rooms_) granted_ = std::min(granted_, room.at(now));
    pixels = std::min(pixels, granted_);
  }
  const auto size = static_cast<int32_t>(std::min<int64_t>(most_bytes_, pixels * pixel_bytes_ - sent_bytes_));
  const int64_t tag = messages_.open();
  messages_[tag] = {.turn = turn_, .offset = sent_bytes_, .size = size, .flow = id_, .readers = readers_};
  sent_bytes_ += size;
  sent_pixels_ = sent_bytes_ / pixel_bytes_;
  if (sent_pixels_ >= ring_when_sent_) {
    ring_when_sent_ = kNever;
    alarm_.ring(now);
  }
  if (gathers_) gather_from(now);
  if (sent_pixels_ == pixels || gathered_pixels_ > pixels) find_ready_cycle(now);
  const auto flits = static_cast<int32_t>(noc_.flits_for(size));
  sent_flits_ += flits;
  if (observer_ != nullptr) {
    observer_->send(id_, flits, now);
    observer_->carry(id_, size, {now, now + flits});
  }
  return {.route = route_, .flits = flits, .tag = tag};
}

void pack_pixel(std::byte* to, const std::byte* elements, const Flow& flow) {
  if (flow.is_packed()) {
    pack_codes(to, {reinterpret_cast<const int8_t*>(elements), static_cast<size_t>(flow.channels.size())},
               flow.codes);
  } else {
    std::memcpy(to, elements, flow.pixel_bytes());
  }
}

}  // namespace tilecast
