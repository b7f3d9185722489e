#include "sim/host/held_tensors.hpp"

#include <cstring>

namespace tilecast {
namespace {

/// Copies the channels that this output has.
void add_channels(Tensor& whole, const Tensor& part, const Stage& stage, const HostOutput& output) {
  const Stream& stream = output.tensor.stream;
  const int64_t element = element_bytes(stream.element);
  std::byte* const to = whole.writable_bytes().data();
  for (const Inlet& inlet : output.port.inlets) {
    const Flow& flow = stage.flows[inlet.flow];
    for (int64_t index = 0; index < flow.pixels_per_frame(); ++index) {
      for (const Copy& copy : inlet.copies) {
        const int64_t offset = (flow.pixels.member(index) * stream.channels + copy.to) * element;
        std::memcpy(to + offset, part.bytes().data() + offset, copy.count * element);
      }
    }
  }
}

}  // namespace

HeldTensors::HeldTensors(const Program& program, HostValues& host) : host_(host) {
  for (const Stage& stage : program.stages) {
    for (const HostInput& input : stage.inputs) uses_[name_of(input.tensor)] += input.tensor.spill ? 1 : 0;
    for (const HostOutput& output : stage.outputs) ++uses_[name_of(output.tensor)];
  }
}

Tensor HeldTensors::use(int64_t frame, Name name) {
  Held& held = held_.at({frame, name});
  Tensor pixels = held.pixels;
  if (++held.uses == uses_.at(name)) held_.erase({frame, name});
  return pixels;
}

Tensor HeldTensors::provide(int64_t frame, const HostTensor& tensor) {
  return tensor.spill ? use(frame, name_of(tensor)) : host_.provide(frame, tensor);
}

void HeldTensors::accept(int64_t frame, const Stage& stage, const HostOutput& output, const Tensor& pixels) {
  const Name name = name_of(output.tensor);
  const auto [entry, is_new] = held_.try_emplace({frame, name}, Held{pixels});
  if (!is_new) add_channels(entry->second.pixels, pixels, stage, output);
  Tensor whole = use(frame, name);
  if (!output.tensor.spill && !held_.contains({frame, name}))
    host_.accept(frame, output.tensor, std::move(whole));
}

}  // namespace tilecast
