#include "sim/interface/outflow.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/narrow_sums.hpp"

namespace tilecast {

Outflow::Outflow(FlowId id, const Fabric& fabric)
    : id_(id),
      flow_(fabric.stage.flows[id]),
      fabric_(fabric),
      pixel_bytes_(flow_.pixel_bytes()),
      most_bytes_(fabric.program.arch.noc.payload_bytes(is_multicast(flow_.route))),
      most_flits_(fabric.program.arch.noc.flits_for(most_bytes_)),
      readers_(std::ssize(fabric.dataflow.flows[id].receivers)),
      gathers_(flow_.hold_cycles > 0 && flow_.pixels_per_frame() > 0),
      limits_(1) {
  if (gathers_) gather_from(0);
  for (const ReceiverId to : fabric.dataflow.flows[id].receivers) {
    const Receiver& receiver = fabric.dataflow.receivers[to];
    fabric.grants[to] = {.outflow = this, .index = limits_.size(), .reader = taken_.size()};
    taken_.push_back(0);
    // The host has room for everything.
    const std::optional<Extent>& extent = fabric.extents[id];
    if (!receiver.unit && !extent) continue;
    if (!receiver.unit && extent) {
      limits_.emplace_back(extent->queue_pixels);
    } else if (fabric.is_gated) {
      limits_.emplace_back(0);
      ++closed_;
    } else {
      limits_.emplace_back(inlet_of(fabric.stage, receiver).capacity_pixels);
    }
  }
}

void Outflow::open(size_t receiver, int64_t pixels, Cycle cycle) {
  grant(receiver, pixels, cycle);
  opened_at_ = std::max(opened_at_, cycle);
  if (--closed_ == 0 && !flow_.source && fabric_.extents[id_]) fabric_.alarm.ring(opened_at_);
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

void Outflow::produce(int64_t pixels, Cycle cycle) { grant(0, pixels, cycle); }

void Outflow::grant(size_t receiver, int64_t pixels, Cycle cycle) {
  limits_[receiver].add(pixels, cycle);
  if (ready_at_ > cycle) find_ready_cycle(-1);
}

Cycle Outflow::may_send(int64_t pixels) const {
  Cycle cycle = 0;
  for (auto limit = limits_.begin(); limit != limits_.end() && cycle != kNever; ++limit)
    cycle = std::max(cycle, limit->reaches(pixels));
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

std::optional<Packet> Outflow::send(Cycle now) {
  int64_t pixels = std::numeric_limits<int64_t>::max();
  for (TimedCount& limit : limits_) pixels = std::min(pixels, limit.at(now));
  most_queued_ = std::max(most_queued_, limits_.front().latest() - sent_pixels_);
  const int64_t size = std::min(most_bytes_, pixels * pixel_bytes_ - sent_bytes_);
  const int64_t tag = fabric_.messages.open();
  fabric_.messages[tag] = {
      .turn = fabric_.turn, .flow = id_, .offset = sent_bytes_, .size = size, .readers = readers_};
  sent_bytes_ += size;
  sent_pixels_ = sent_bytes_ / pixel_bytes_;
  if (ring_when_sent_ && sent_pixels_ >= *ring_when_sent_) {
    ring_when_sent_.reset();
    fabric_.alarm.ring(now);
  }
  if (gathers_) gather_from(now);
  if (sent_pixels_ == pixels || gathered_pixels_ > pixels) find_ready_cycle(now);
  const int64_t flits = size == most_bytes_ ? most_flits_ : fabric_.program.arch.noc.flits_for(size);
  sent_flits_ += flits;
  if (fabric_.observer != nullptr) {
    fabric_.observer->send(id_, flits, now);
    fabric_.observer->carry(id_, size, {now, now + flits});
  }
  return Packet{.route = &flow_.route, .flits = static_cast<int32_t>(flits), .tag = tag};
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
