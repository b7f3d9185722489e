#pragma once

#include <map>

#include "sim/simulate.hpp"

namespace tilecast {

/// The host's memory between stages. It holds spills, and outputs of which other stages make more channels.
class HeldTensors {
 public:
  HeldTensors(const Program& program, HostValues& host);

  Tensor provide(int64_t frame, const HostTensor& tensor);
  void accept(int64_t frame, const Stage& stage, const HostOutput& output, const Tensor& pixels);

 private:
  using Name = std::pair<bool, int64_t>;
  struct Held {
    Tensor pixels;
    int64_t uses = 0;
  };
  static Name name_of(const HostTensor& tensor) {
    return {tensor.spill.has_value(), tensor.spill.value_or(tensor.value.value)};
  }
  /// Lets it go after the last.
  Tensor use(int64_t frame, Name name);

  HostValues& host_;
  /// How often a frame's tensor is written, and read if it is a spill.
  std::map<Name, int64_t> uses_;
  std::map<std::pair<int64_t, Name>, Held> held_;
};

}  // namespace tilecast
