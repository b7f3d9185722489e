// Streams that a view names before any layer reads it. They are made only if one does.
#pragma once

#include "mapper/graph_shaper/view.hpp"

namespace tilecast {

/// The stream of a value whose channels lie along `axis`. Refuses one with too many pixels.
Stream stream_of(const Value& value, int64_t axis);
/// The stream by which the host sends the value to the graph, which is added if it is new.
StreamId host_stream(DeviceGraph& device, const Graph& graph, ValueId value, int64_t axis);

class LateStreams {
 public:
  /// Each gives ids that stand for the streams until `make` is called.
  StreamId from_host(ValueId value, int64_t axis);
  /// `value` is what the gathering gives.
  Operand gathered(Gathering gathering, ValueId value);

  /// Adds what the operand needs to the device graph, and gives it with real ids. The layers that copy pixels
  /// are added to `copies`. `nodes` are those that a PixelCopy's mover counts.
  Operand make(Operand operand, DeviceGraph& device, const Graph& graph, const std::vector<Node>& nodes,
               std::vector<Layer>& copies);

 private:
  struct Late {
    ValueId value;
    int64_t axis = 0;
    int64_t pixels = 0;
    /// Empty if the host sends it.
    std::vector<PixelCopy> copies;
    std::optional<StreamId> made;
  };

  /// Above any real id.
  static constexpr int32_t kFirstId = 1 << 30;

  std::vector<Late> streams_;
};

}  // namespace tilecast
