#include "sim/host/host.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/narrow_sums.hpp"

namespace tilecast {

Host::Host(const Fabric& fabric, const SimulationOptions& options)
    : fabric_(fabric), options_(options), inputs_(fabric.stage.inputs.size()) {
  const Stage& stage = fabric_.stage;
  for (const Attachment at : fabric.program.host_ports) ports_.try_emplace(at, fabric.moved_to(at), *this);
  const auto port_of = [&](FlowId flow) -> HostPort& { return ports_.at(stage.flows[flow].host_port); };
  for (const FlowId id : stage.flows.ids()) {
    if (stage.flows[id].source) continue;
    inputs_[stage.flows[id].host_input].outflows.push_back(&port_of(id).add_outflow(id));
    frame_bytes_ += stage.flows[id].bytes_per_frame();
  }
  for (const HostOutput& output : stage.outputs) outputs_.emplace_back(output.port);
  for (const ReceiverId id : fabric_.dataflow.receivers.ids()) {
    const Receiver& receiver = fabric_.dataflow.receivers[id];
    if (receiver.unit) continue;
    outputs_[receiver.port].inflows.push_back(
        &port_of(receiver.flow).add_inflow(id, outputs_[receiver.port].buffer));
  }
}

void Host::add_counters(Counters& counters) const {
  for (const auto& [at, port] : ports_) port.add_counters(counters);
}

void Host::sent(int64_t bytes) {
  constexpr int64_t kPacketsPerReport = 64;
  sent_bytes_ += bytes;
  if (++sent_packets_ % kPacketsPerReport != 0 || !options_.while_sending) return;
  options_.while_sending(static_cast<double>(sent_bytes_) / static_cast<double>(frame_bytes_));
}

void Host::received(FlowId flow, Cycle through) {
  for (const ReceiverId id : fabric_.dataflow.flows[flow].receivers) {
    if (fabric_.dataflow.receivers[id].unit) continue;
    Output& output = outputs_[fabric_.dataflow.receivers[id].port];
    output.through = std::max(output.through, through + fabric_.program.arch.host.latency_cycles);
    const auto has_next_frame = [&](const Inflow* inflow) {
      const int64_t pixels = fabric_.stage.flows[inflow->receiver().flow].pixels_per_frame();
      return inflow->arrived() >= (output.frames + std::ssize(output.ends) + 1) * pixels;
    };
    while (std::ranges::all_of(output.inflows, has_next_frame)) {
      output.ends.push_back(output.through);
      fabric_.alarm.ring(output.through);
    }
  }
}

bool Host::collect(Cycle now) {
  for (size_t index = 0; index < outputs_.size(); ++index) {
    Output& output = outputs_[index];
    for (; !output.ends.empty() && output.ends.front() <= now; output.ends.pop_front()) {
      if (options_.values != nullptr) accept_values(index);
      ++output.frames;
    }
    if (!output.ends.empty()) fabric_.alarm.ring(output.ends.front());
  }
  if (std::ranges::any_of(outputs_, [&](const Output& output) { return output.frames == frames_done_; }))
    return false;
  if (options_.values != nullptr) options_.values->finish(frames_done_);
  ++frames_done_;
  return true;
}

void Host::offer_inputs(Cycle cycle) {
  int64_t allowed = std::min(options_.frames, frames_done_ + options_.frames_in_flight);
  if (const Cycle gap = options_.paced_cycles; gap > 0 && cycle / gap + 1 < allowed) {
    allowed = cycle / gap + 1;
    // What is offered in one cycle is sent from the next.
    fabric_.alarm.ring(std::max<Cycle>(1, allowed * gap - 1));
  }
  for (size_t index = 0; index < inputs_.size(); ++index) {
    Input& input = inputs_[index];
    int64_t frames = allowed;
    for (const int64_t output : fabric_.stage.inputs[index].after)
      frames = std::min(frames, outputs_[output].frames);
    while (input.frames < frames) {
      if (options_.values != nullptr) queue_values(index);
      ++input.frames;
      for (Outflow* outflow : input.outflows)
        outflow->produce(outflow->flow().pixels_per_frame(),
                         cycle + fabric_.program.arch.host.latency_cycles);
    }
  }
}

void Host::queue_values(size_t input) {
  const HostTensor& tensor = fabric_.stage.inputs[input].tensor;
  const Tensor pixels = options_.values->provide(inputs_[input].frames, tensor);
  const int64_t element = element_bytes(tensor.stream.element);
  for (Outflow* outflow : inputs_[input].outflows) {
    const Flow& flow = outflow->flow();
    const int64_t count = flow.pixels_per_frame();
    std::byte* to = outflow->append(count);
    for (int64_t i = 0; i < count; ++i, to += flow.pixel_bytes()) {
      const int64_t first = flow.pixels.member(i) * tensor.stream.channels + flow.channels.begin;
      if (flow.is_packed()) {
        pack_codes(to, {pixels.data<int8_t>() + first, static_cast<size_t>(flow.channels.size())},
                   flow.codes);
      } else {
        std::memcpy(to, pixels.bytes().data() + first * element, flow.pixel_bytes());
      }
    }
  }
}

void Host::accept_values(size_t output) {
  const HostTensor& tensor = fabric_.stage.outputs[output].tensor;
  const Stream& stream = tensor.stream;
  PortBuffer& buffer = outputs_[output].buffer;
  for (Inflow* inflow : outputs_[output].inflows) inflow->unload();
  Tensor pixels = stream.make_tensor();
  const int64_t bytes = stream.channels * element_bytes(stream.element);
  for (int64_t i = 0; i < stream.pixels; ++i) {
    std::memcpy(pixels.writable_bytes().data() + i * bytes, buffer.pixels.at(buffer.oldest++), bytes);
  }
  options_.values->accept(outputs_[output].frames, tensor, std::move(pixels));
}

}  // namespace tilecast
