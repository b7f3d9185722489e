#include "sim/host/stage_edge.hpp"

#include <algorithm>
#include <cstring>

namespace tilecast {

StageEdge::StageEdge(StageFlows& flows, EdgeParts& parts)
    : simulated_(flows.simulated()), parts_(parts), inputs_(simulated_.stage.inputs.size()) {
  const Stage& stage = simulated_.stage;
  for (const HostOutput& output : stage.outputs) outputs_.emplace_back(output.port);
  // Writes go first, since a tile may be waiting to send more.
  for (const ReceiverId id : simulated_.dataflow.receivers.ids()) {
    const Receiver& receiver = simulated_.dataflow.receivers[id];
    if (receiver.unit) continue;
    Output& output = outputs_[receiver.port];
    FlowEnds& ends = ends_of(receiver.flow, flows);
    if (const std::optional<Extent>& extent = simulated_.extents[receiver.flow]) {
      MemoryStream& stream = *output.writes.emplace_back(&add_stream(receiver.flow, *extent));
      if (simulated_.with_values) stream.buffer = output.buffer;
      stream.inflow = &ends.add_inflow(id, stream.buffer);
      // The memory is woken by the first pixel, and from then on says what it waits for.
      stream.inflow->has(1);
    } else {
      output.inflows.push_back(&ends.add_inflow(id, output.buffer));
    }
  }
  for (const FlowId id : stage.flows.ids()) {
    const Flow& flow = stage.flows[id];
    if (flow.source) continue;
    Outflow* outflow = &ends_of(id, flows).add_outflow(id);
    if (const std::optional<Extent>& extent = simulated_.extents[id]) {
      inputs_[flow.host_input].reads.emplace_back(&add_stream(id, *extent))->outflow = outflow;
    } else {
      inputs_[flow.host_input].outflows.push_back(outflow);
      frame_bytes_ += flow.bytes_per_frame();
    }
  }
}

StageEdge::~StageEdge() {
  for (const MemoryStream& stream : streams_) parts_.memories[stream.extent.memory].remove(stream);
}

FlowEnds& StageEdge::ends_of(FlowId flow, StageFlows& flows) {
  FlowEnds& ends = flows.ends_at(*parts_.ports.at(simulated_.stage.flows[flow].host_port));
  ends.set_watcher(*this);
  return ends;
}

MemoryStream& StageEdge::add_stream(FlowId flow, const Extent& extent) {
  MemoryStream& stream = streams_.emplace_back(MemoryStream{
      .flow = simulated_.stage.flows[flow], .extent = extent, .watcher = this, .offered = TimedCount()});
  parts_.memories[extent.memory].add(stream);
  return stream;
}

void StageEdge::offer(size_t input, const Tensor& pixels, Cycle cycle) {
  const Stream& stream = simulated_.stage.inputs[input].tensor.stream;
  ++inputs_[input].frames;
  for (MemoryStream* read : inputs_[input].reads) parts_.memories[read->extent.memory].offer(*read, cycle);
  for (Outflow* outflow : inputs_[input].outflows) {
    const Flow& flow = outflow->flow();
    const int64_t count = flow.pixels_per_frame();
    if (simulated_.with_values) {
      std::byte* to = outflow->append(count);
      for (int64_t i = 0; i < count; ++i, to += flow.pixel_bytes()) {
        const int64_t first = flow.pixels.member(i) * stream.channels + flow.channels.begin;
        pack_pixel(to, pixels.bytes().data() + first * element_bytes(stream.element), flow);
      }
    }
    outflow->produce(count, cycle + simulated_.program.arch.host.latency_cycles);
  }
}

bool StageEdge::ring_before_dry(int64_t frames) {
  const int64_t packet_bytes = simulated_.program.arch.noc.payload_bytes(false);
  for (const Input& input : inputs_) {
    if (!input.reads.empty()) return false;
    for (Outflow* outflow : input.outflows) {
      const Flow& flow = outflow->flow();
      if (flow.bytes_per_frame() < packet_bytes || outflow->has_sent((frames - 2) * flow.pixels_per_frame()))
        return false;
    }
  }
  return true;
}

void StageEdge::sent(int64_t bytes) {
  constexpr int64_t kPacketsPerReport = 64;
  sent_bytes_ += bytes;
  if (++sent_packets_ % kPacketsPerReport != 0 || !while_sending) return;
  while_sending(static_cast<double>(sent_bytes_) / static_cast<double>(frame_bytes_));
}

bool StageEdge::has_received(const Output& output, int64_t frames) const {
  return std::ranges::all_of(output.inflows,
                             [&](const Inflow* inflow) {
                               return inflow->arrived() >=
                                      frames *
                                          simulated_.stage.flows[inflow->receiver().flow].pixels_per_frame();
                             }) &&
         std::ranges::all_of(output.writes, [&](const MemoryStream* write) {
           return write->moved >= frames * write->flow.pixels_per_frame();
         });
}

void StageEdge::received(FlowId flow, Cycle through) {
  if (!simulated_.extents[flow]) through += simulated_.program.arch.host.latency_cycles;
  for (const ReceiverId id : simulated_.dataflow.flows[flow].receivers) {
    if (simulated_.dataflow.receivers[id].unit) continue;
    Output& output = outputs_[simulated_.dataflow.receivers[id].port];
    output.through = std::max(output.through, through);
    while (has_received(output, output.frames + std::ssize(output.ends) + 1)) {
      output.ends.push_back(output.through);
      parts_.host_alarm.ring(output.through);
    }
  }
}

int64_t StageEdge::collected() const {
  int64_t least = simulated_.frames;
  for (const Output& output : outputs_) least = std::min(least, output.frames);
  return least;
}

bool StageEdge::has_frame(size_t output, Cycle now) {
  const std::deque<Cycle>& ends = outputs_[output].ends;
  if (!ends.empty() && ends.front() > now) parts_.host_alarm.ring(ends.front());
  return !ends.empty() && ends.front() <= now;
}

Tensor StageEdge::collect(size_t output) {
  outputs_[output].ends.pop_front();
  ++outputs_[output].frames;
  if (!gives_values(output)) return {};
  const Stream& stream = simulated_.stage.outputs[output].tensor.stream;
  PortBuffer& buffer = outputs_[output].buffer;
  for (Inflow* inflow : outputs_[output].inflows) inflow->unload();
  Tensor pixels = stream.make_tensor();
  const int64_t bytes = stream.channels * element_bytes(stream.element);
  for (int64_t i = 0; i < stream.pixels; ++i)
    std::memcpy(pixels.writable_bytes().data() + i * bytes, buffer.pixels.at(buffer.oldest++), bytes);
  return pixels;
}

}  // namespace tilecast
