#pragma once

#include <deque>
#include <map>
#include <vector>

#include "sim/host/host_port.hpp"
#include "sim/simulate.hpp"

namespace tilecast {

/// The host: it sends each frame's inputs and collects its outputs, through its ports.
class Host final : public PortWatcher {
 public:
  Host(const Fabric& fabric, const SimulationOptions& options);

  void sent(int64_t bytes) override;
  void received(FlowId flow, Cycle through) override;

  /// Takes in the outputs that are complete by `now`. True if one more frame has ended; then call again.
  bool collect(Cycle now);
  /// Queues each input that may be sent, from `cycle` on.
  void offer_inputs(Cycle cycle);
  void add_counters(Counters& counters) const;

 private:
  struct Input {
    int64_t frames = 0;
    std::vector<Outflow*> outflows;
  };
  struct Output {
    explicit Output(const Port& port) : buffer(port.channels, port.element) {}

    PortBuffer buffer;
    std::vector<Inflow*> inflows;
    int64_t frames = 0;
    /// When the host will have all that has left the mesh, and each later frame of that.
    Cycle through = 0;
    std::deque<Cycle> ends;
  };

  void queue_values(size_t input);
  void accept_values(size_t output);

  Fabric fabric_;
  const SimulationOptions& options_;
  std::map<Attachment, HostPort> ports_;
  std::vector<Input> inputs_;
  std::deque<Output> outputs_;
  int64_t frames_done_ = 0;
  int64_t frame_bytes_ = 0;
  int64_t sent_bytes_ = 0;
  int64_t sent_packets_ = 0;
};

}  // namespace tilecast
