#pragma once

#include <deque>
#include <functional>

#include "sim/interface/stage_flows.hpp"
#include "sim/memory/shared_memory.hpp"

namespace tilecast {

/// What hangs on the mesh's edge.
struct EdgeParts {
  std::map<Attachment, std::unique_ptr<Endpoint>> ports;
  std::deque<SharedMemory> memories;
  Alarm& host_alarm;
};

/// The inputs and outputs of a stage or a loading, which are with the host or in a memory. Frames count from
/// its batch's first.
class StageEdge final : public PortWatcher {
 public:
  StageEdge(StageFlows& flows, EdgeParts& parts);
  StageEdge(const StageEdge&) = delete;
  ~StageEdge() override;

  const SimulatedStage& simulated() const { return simulated_; }
  int64_t offered(size_t input) const { return inputs_[input].frames; }
  /// Whether the host must give an input's values, or take an output's.
  bool needs_values(size_t input) const { return simulated_.with_values && !inputs_[input].outflows.empty(); }
  bool gives_values(size_t output) const {
    return simulated_.with_values && !outputs_[output].inflows.empty();
  }
  /// Its next frame may be sent from that cycle on. `pixels` are read only if it needs values.
  void offer(size_t input, const Tensor& pixels, Cycle cycle);

  /// Has the host's alarm ring while each flow has a packet's worth left of that many frames. False if that
  /// cannot be: a memory sends an input, or one packet could hold a frame.
  bool ring_before_dry(int64_t frames);

  int64_t collected(size_t output) const { return outputs_[output].frames; }
  /// The frames of which every output has been collected.
  int64_t collected() const;
  /// Whether its next frame is complete. If it will be, the host's alarm rings then.
  bool has_frame(size_t output, Cycle now);
  /// That frame, which is empty unless it gives values.
  Tensor collect(size_t output);

  void sent(int64_t bytes) override;
  void received(FlowId flow, Cycle through) override;
  /// Told now and then how many frames' input the host has sent.
  std::function<void(double)> while_sending;

 private:
  struct Input {
    int64_t frames = 0;
    std::vector<Outflow*> outflows;
    std::vector<MemoryStream*> reads;
  };
  struct Output {
    explicit Output(const Port& port) : buffer(port.channels, port.element) {}

    PortBuffer buffer;
    std::vector<Inflow*> inflows;
    std::vector<MemoryStream*> writes;
    int64_t frames = 0;
    /// When all that has left the mesh will be in its place, and each later frame of that.
    Cycle through = 0;
    std::deque<Cycle> ends;
  };

  FlowEnds& ends_of(FlowId flow, StageFlows& flows);
  MemoryStream& add_stream(FlowId flow, const Extent& extent);
  bool has_received(const Output& output, int64_t frames) const;

  const SimulatedStage& simulated_;
  EdgeParts& parts_;
  std::vector<Input> inputs_;
  std::deque<Output> outputs_;
  std::deque<MemoryStream> streams_;
  int64_t frame_bytes_ = 0;
  int64_t sent_bytes_ = 0;
  int64_t sent_packets_ = 0;
};

}  // namespace tilecast
