#include "sim/interface/inflow.hpp"

#include <algorithm>

#include "kernels/narrow_sums.hpp"
#include "sim/interface/outflow.hpp"

namespace tilecast {

Inflow::Inflow(ReceiverId id, const Fabric& fabric, PortBuffer& buffer)
    : id_(id),
      receiver_(fabric.dataflow.receivers[id]),
      flow_(fabric.stage.flows[receiver_.flow]),
      inlet_(inlet_of(fabric.stage, receiver_)),
      fabric_(fabric),
      buffer_(buffer),
      pixel_bytes_(flow_.pixel_bytes()),
      is_packed_(flow_.is_packed()),
      has_unread_(receiver_.unit && receiver_.demand.unread.per_frame() > 0),
      grant_cycles_(fabric.topology.grant_cycles(fabric.topology.shortest_way(
          flow_.route.front().router, attachment_of(receiver_, fabric.stage).router))),
      pixels_per_frame_(flow_.pixels_per_frame()) {}

void Inflow::open(Cycle cycle) {
  const GrantWire wire = fabric_.grants[id_];
  if (fabric_.is_gated) wire.outflow->open(wire.index, inlet_.capacity_pixels, cycle + grant_cycles_);
}

void Inflow::receive(int64_t tag, Cycle now) {
  const auto is_next = [&](int64_t other) { return fabric_.messages[other].offset == received_bytes_; };
  if (fabric_.observer != nullptr) fabric_.observer->receive(id_, now);
  if (!is_next(tag)) return early_.push_back(tag);
  read(tag);
  for (auto next = early_.end(); (next = std::ranges::find_if(early_, is_next)) != early_.end();
       early_.erase(next))
    read(*next);
  if (keeps_packets_) {
    arrived_ = received_bytes_ / pixel_bytes_;
    return fabric_.alarm.ring(now);
  }
  if (received_bytes_ < (arrived_ + 1) * pixel_bytes_) return;
  arrived_ = received_bytes_ / pixel_bytes_;
  if (fabric_.watch_inlets) most_held_ = std::max(most_held_, arrived_ - let_go_.at(now));
  if (has_unread_) {
    const int64_t unread = receiver_.demand.unread.after(arrived_);
    send_grant(unread - std::exchange(unread_, unread), now);
  }
  if (ring_when_arrived_ && arrived_ >= *ring_when_arrived_) {
    ring_when_arrived_.reset();
    fabric_.alarm.ring(now);
  }
}

void Inflow::read(int64_t tag) {
  const int64_t size = fabric_.messages[tag].size;
  if (keeps_packets_) kept_.push_back({received_bytes_, received_bytes_ + size});
  received_bytes_ += size;
  fabric_.messages.release(tag);
}

void Inflow::unload() {
  if (!fabric_.with_values || unloaded_ == arrived_) return;
  unload_in_tasks();
  fabric_.messages.work().finish();
}

void Inflow::unload_in_tasks() {
  if (unloaded_ == arrived_) return;
  fabric_.grants[id_].outflow->demand(arrived_);
  const auto run = [](const ByteWork::Task& task) {
    static_cast<Inflow*>(task.target)->assemble(task.count);
  };
  fabric_.messages.work().add({run, this, arrived_ - std::exchange(unloaded_, arrived_)});
}

std::vector<std::byte> Inflow::take_packet(Cycle now) {
  const Range stretch = kept_.front();
  kept_.erase(kept_.begin());
  std::vector<std::byte> bytes(stretch.size());
  if (fabric_.with_values) {
    const GrantWire wire = fabric_.grants[id_];
    wire.outflow->demand(ceil_div(stretch.end, pixel_bytes_));
    fabric_.messages.work().finish();
    std::copy_n(wire.outflow->take(wire.reader, stretch.size()), stretch.size(), bytes.begin());
  }
  free(stretch.end / pixel_bytes_, now);
  return bytes;
}

void Inflow::assemble(int64_t pixels) {
  const GrantWire wire = fabric_.grants[id_];
  const std::byte* first = wire.outflow->take(wire.reader, pixels * pixel_bytes_);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) store(first + pixel * pixel_bytes_);
}

void Inflow::store(const std::byte* pixel) {
  const int64_t number = frame_start_ + flow_.pixels.member(index_);
  if (++index_ == pixels_per_frame_) {
    index_ = 0;
    frame_start_ += flow_.frame_pixels;
  }

  if (is_packed_) {
    unpacked_.resize(flow_.channels.size());
    if (flow_.element == Element::kInt8) {
      unpack_codes({reinterpret_cast<int8_t*>(unpacked_.data()), unpacked_.size()}, pixel, flow_.codes);
    } else {
      unpack_sums(unpacked_, pixel, flow_.sum_bits);
    }
    pixel = reinterpret_cast<const std::byte*>(unpacked_.data());
  }
  if (fabric_.observer != nullptr)
    fabric_.observer->pixel_in(id_, {pixel, pixel + flow_.channels.size() * element_bytes(flow_.element)});
  if (number < buffer_.oldest) return;
  buffer_.pixels.hold({buffer_.oldest, number + 1});
  for (const Copy& copy : inlet_.copies) {
    buffer_.pixels.write(number, copy.to, pixel + copy.from * element_bytes(flow_.element), copy.count,
                         copy.table);
  }
}

void Inflow::free(int64_t pixels, Cycle cycle) { send_grant(pixels - std::exchange(freed_, pixels), cycle); }

void Inflow::send_grant(int64_t pixels, Cycle now) {
  if (pixels == 0) return;
  if (fabric_.watch_inlets) let_go_.add(pixels, now);
  const GrantWire wire = fabric_.grants[id_];
  wire.outflow->grant(wire.index, pixels, now + grant_cycles_);
}

}  // namespace tilecast
