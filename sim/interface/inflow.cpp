#include "sim/interface/inflow.hpp"

#include <algorithm>

#include "kernels/narrow_sums.hpp"
#include "sim/interface/outflow.hpp"

namespace tilecast {

Inflow::Inflow(ReceiverId id, const Fabric& fabric, PortBuffer& buffer, Alarm& alarm)
    : flow_id_(fabric.dataflow.receivers[id].flow),
      needs_care_(fabric.observer != nullptr),
      is_watched_(fabric.watch_inlets),
      pixel_bytes_(fabric.stage.flows[flow_id_].pixel_bytes()),
      alarm_(alarm),
      wire_(fabric.grants[id]),
      observer_(fabric.observer),
      id_(id),
      receiver_(fabric.dataflow.receivers[id]),
      flow_(fabric.stage.flows[flow_id_]),
      inlet_(inlet_of(fabric.stage, receiver_)),
      fabric_(fabric),
      buffer_(buffer),
      is_packed_(flow_.is_packed()),
      pixels_per_frame_(flow_.pixels_per_frame()) {
  has_unread_ = receiver_.unit && receiver_.demand.unread.per_frame() > 0;
  notice_bytes_ = pixel_end_bytes_ = has_unread_ || is_watched_ ? pixel_bytes_ : kNever;
  grant_cycles_ = fabric.topology.grant_cycles(fabric.topology.shortest_way(
      flow_.route.front().router, attachment_of(receiver_, fabric.stage).router));
}

void Inflow::open(Cycle cycle) {
  if (fabric_.is_gated) wire_.outflow->open(*wire_.room, inlet_.capacity_pixels, cycle + grant_cycles_);
}

void Inflow::receive_with_care(const Message& message, Cycle now) {
  if (observer_ != nullptr) observer_->receive(id_, now);
  Range stretch = {message.offset, message.offset + message.size};
  if (stretch.begin != received_bytes_) {
    needs_care_ = true;
    return early_.push_back(stretch);
  }
  for (;;) {
    if (keeps_packets_) kept_.push_back(stretch);
    const auto after = std::ranges::find(early_, stretch.end, &Range::begin);
    if (after == early_.end()) break;
    stretch = std::exchange(*after, early_.back());
    early_.pop_back();
  }
  received_bytes_ = stretch.end;
  if (keeps_packets_) return alarm_.ring(now);
  needs_care_ = observer_ != nullptr || !early_.empty();
  if (received_bytes_ >= notice_bytes_) notice(now);
}

void Inflow::notice(Cycle now) {
  if (received_bytes_ >= pixel_end_bytes_) {
    const int64_t pixels = arrived();
    pixel_end_bytes_ = (pixels + 1) * pixel_bytes_;
    if (is_watched_) most_held_ = std::max(most_held_, pixels - let_go_.at(now));
    const int64_t unread = has_unread_ ? receiver_.demand.unread.after(pixels) : 0;
    if (unread != unread_) send_grant(unread - std::exchange(unread_, unread), now);
  }
  if (received_bytes_ >= ring_bytes_) {
    ring_bytes_ = kNever;
    alarm_.ring(now);
  }
  notice_bytes_ = std::min(ring_bytes_, pixel_end_bytes_);
}

void Inflow::unload() {
  if (!fabric_.with_values || unloaded_ == arrived()) return;
  unload_in_tasks();
  fabric_.messages.work().finish();
}

void Inflow::unload_in_tasks() {
  const int64_t pixels = arrived();
  if (unloaded_ == pixels) return;
  wire_.outflow->demand(pixels);
  const auto run = [](const ByteWork::Task& task) {
    static_cast<Inflow*>(task.target)->assemble(task.count);
  };
  fabric_.messages.work().add({run, this, pixels - std::exchange(unloaded_, pixels)});
}

std::vector<std::byte> Inflow::take_packet(Cycle now) {
  const Range stretch = kept_.front();
  kept_.erase(kept_.begin());
  std::vector<std::byte> bytes(stretch.size());
  if (fabric_.with_values) {
    wire_.outflow->demand(ceil_div(stretch.end, pixel_bytes_));
    fabric_.messages.work().finish();
    std::copy_n(wire_.outflow->take(wire_.reader, stretch.size()), stretch.size(), bytes.begin());
  }
  free(stretch.end / pixel_bytes_, now);
  return bytes;
}

void Inflow::assemble(int64_t pixels) {
  const GrantWire wire = fabric_.grants[id_];
  const int64_t bytes = flow_.pixel_bytes();
  const std::byte* first = wire.outflow->take(wire.reader, pixels * bytes);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) store(first + pixel * bytes);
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

void Inflow::send_grant(int64_t pixels, Cycle now) {
  if (is_watched_) let_go_.add(pixels, now);
  wire_.outflow->grant(*wire_.room, pixels, now + grant_cycles_);
}

}  // namespace tilecast
