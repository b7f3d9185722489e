#pragma once

#include <map>
#include <tuple>

#include "arch/memories.hpp"
#include "mapper/tile_mapper/cut_model.hpp"

namespace tilecast {

/// Some channels and pixels of a stream, and the unit that makes them; absent for the host.
struct Producer {
  Range channels;
  PixelSet pixels;
  std::optional<UnitId> unit;
};

/// Joins the readers of streams in one stage to their makers, and adds the flows and host inputs that this
/// takes.
class Wiring {
 public:
  Wiring(const CutModel& cut_model, Stage& stage);

  /// A stream that is not the cut model's. If it leaves the chip, it is spilled under that number.
  StreamId add_stream(const Stream& stream, int64_t spill);
  void add_maker(StreamId stream, const Producer& maker) { streams_[stream].makers.push_back(maker); }

  /// A port that is sent these sets of pixels of the operand's channels `sent`, and keeps those in `kept`.
  Port port(PortRole role, FlowKind kind, const Operand& operand, Range sent, Range kept,
            const std::vector<PixelSet>& parts);
  /// Sends the host all that this stage makes of a stream: as a value of its graph, or else as a spill.
  void send_to_host(StreamId stream, const std::optional<Transfer>& transfer);
  bool is_made_here(StreamId stream) const;

 private:
  struct Wired {
    HostTensor tensor;
    std::vector<Producer> makers;
    std::optional<int64_t> host_input;
  };

  void add_inlets(Port& port, FlowKind kind, StreamId stream, const Producer& maker, Range channels,
                  const PixelSet& pixels, const std::vector<Copy>& copies, bool is_spill);
  FlowId flow_for(FlowKind kind, StreamId stream, const Producer& maker, Range channels,
                  const PixelSet& pixels, bool to_memory);

  Stage& stage_;
  int64_t host_ports_;
  Store spills_;
  IdVector<StreamId, Wired> streams_;
  std::map<std::tuple<FlowKind, StreamId, Range, PixelSet, std::optional<UnitId>, bool>, FlowId> flows_;
};

}  // namespace tilecast
