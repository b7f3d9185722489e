#pragma once

#include "sim/interface/endpoint.hpp"

namespace tilecast {

/// An endpoint that moves at most `host.bytes_per_cycle` each way.
class HostPort final : public Endpoint {
 public:
  HostPort(const MeshPort& at, Messages& messages, const Arch& arch) : Endpoint(at, messages), arch_(arch) {}

  std::optional<Packet> take(Cycle now) override;
  void deliver(int64_t tag, Cycle now) override;

 private:
  /// Books the port for a packet that starts at `start`, and gives the cycle at which it is through.
  Cycle book(double& busy_until, Cycle start, int64_t bytes) const;

  const Arch& arch_;
  double sending_until_ = 0;
  double receiving_until_ = 0;
  /// A packet that the port is slower to fill than the link is to carry.
  std::optional<Packet> held_;
  Cycle held_until_ = 0;
};

}  // namespace tilecast
