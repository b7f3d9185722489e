#include "sim/memory/shared_memory.hpp"

#include <cmath>
#include <cstring>

namespace tilecast {

void SharedMemory::offer(MemoryStream& stream, Cycle cycle) {
  stream.offered.add(stream.flow.pixels_per_frame(), cycle);
  setup_.alarm.ring(cycle);
}

void SharedMemory::advance(Cycle now) {
  if (MemoryModel* model = setup_.model) {
    if (stream_ != nullptr && model->done_at() == kNever) return;
    if (stream_ != nullptr) end_access({begun_, model->done_at()}, begun_);
    if (begin_access(now)) model->serve(access_);
    return;
  }
  // An access that follows at once uses the rest of the cycle in which the last one ended.
  while (free_at_ < static_cast<double>(now + 1)) {
    if (!begin_access(now)) return;
    const double start = std::max(free_at_, static_cast<double>(now));
    free_at_ = start + static_cast<double>(pixels_) * stream_->extent.cycles;
    if (setup_.with_values) use_cells();
    end_access({rounded_up(start), rounded_up(free_at_)}, now);
  }
  setup_.alarm.ring(static_cast<Cycle>(free_at_));
}

int64_t SharedMemory::ready_pixels(MemoryStream& stream, Cycle now) {
  const int64_t each = stream.flow.pixels_per_frame();
  const int64_t count = std::min(stream.extent.access_pixels(), each - stream.moved % each);
  if (stream.inflow != nullptr) return stream.inflow->has(stream.moved + count) ? count : 0;
  // Nothing is read ahead for a tile that is not yet ready for it.
  if (stream.outflow->opens_at() == kNever) return 0;
  stream.offered.at(now);
  const Cycle ready = std::max(stream.outflow->opens_at(), stream.offered.reaches(stream.moved + count));
  if (ready <= now)
    return stream.outflow->has_sent(stream.moved + count - stream.extent.queue_pixels) ? count : 0;
  if (ready != kNever) setup_.alarm.ring(ready);
  return 0;
}

bool SharedMemory::begin_access(Cycle now) {
  for (MemoryStream* stream : streams_) {
    pixels_ = ready_pixels(*stream, now);
    if (pixels_ == 0) continue;
    stream_ = stream;
    begun_ = now;
    access_.is_write = stream->inflow != nullptr;
    if (setup_.with_values || setup_.model != nullptr) gather();
    return true;
  }
  return false;
}

/// Finds the access's addresses, and the bytes of a write.
void SharedMemory::gather() {
  MemoryStream& stream = *stream_;
  const Flow& flow = stream.flow;
  const int64_t size = stream.extent.stored_bytes;
  access_.pieces.clear();
  access_.bytes.resize(pixels_ * size);
  for (int64_t pixel = stream.moved; pixel < stream.moved + pixels_; ++pixel) {
    const int64_t address = stream.extent.address_of(flow, pixel);
    if (access_.pieces.empty() || access_.pieces.back().end != address)
      access_.pieces.push_back({address, address});
    access_.pieces.back().end += size;
  }
  if (!access_.is_write || !setup_.with_values) return;
  stream.inflow->unload();
  for (int64_t index = 0; index < pixels_; ++index) {
    const int64_t number = flow.number_of(stream.moved + index);
    std::memcpy(&access_.bytes[index * size],
                stream.buffer.pixels.at(number) + flow.channels.begin * element_bytes(flow.element), size);
    stream.buffer.oldest = number + 1;
  }
}

void SharedMemory::use_cells() {
  std::byte* bytes = access_.bytes.data();
  for (const Range piece : access_.pieces) {
    std::byte* const cells = &setup_.cells[piece.begin];
    if (access_.is_write) {
      std::memcpy(cells, bytes, piece.size());
    } else {
      std::memcpy(bytes, cells, piece.size());
    }
    bytes += piece.size();
  }
}

void SharedMemory::end_access(Range cycles, Cycle now) {
  MemoryStream& stream = *std::exchange(stream_, nullptr);
  const Flow& flow = stream.flow;
  stream.moved += pixels_;
  if (setup_.observer != nullptr) setup_.observer->memory_work(setup_.number, access_.is_write, cycles, now);
  if (access_.is_write) {
    stream.inflow->free(stream.moved, cycles.end);
    return stream.watcher->received(stream.inflow->receiver().flow, cycles.end);
  }
  for (int64_t index = 0; setup_.with_values && index < pixels_; ++index) {
    const std::byte* stored = &access_.bytes[index * stream.extent.stored_bytes];
    if (flow.kind == FlowKind::kWeights) {
      std::memcpy(stream.outflow->append(1), stored, flow.pixel_bytes());
    } else {
      pack_pixel(stream.outflow->append(1), stored, flow);
    }
  }
  stream.outflow->produce(pixels_, cycles.end + setup_.memory.latency_cycles);
}

}  // namespace tilecast
