#pragma once

#include <boost/container/small_vector.hpp>

#include "sim/interface/flow_ends.hpp"

namespace tilecast {

/// The network interface at one port of a mesh. It outlasts the stages whose flows end there.
class Endpoint : public Terminal {
 public:
  Endpoint(const MeshPort& port, Messages& messages) : messages_(messages), port_(port) {
    port_.terminal = port.mesh.attach(port.at, *this);
  }
  Endpoint(const Endpoint&) = delete;

  const MeshPort& port() const { return port_; }
  /// In the order of their turns.
  void add(FlowEnds& ends) { stages_.push_back(&ends); }
  void remove(FlowEnds& ends) { stages_.erase(std::ranges::find(stages_, &ends)); }

  std::optional<Packet> take(Cycle now) override {
    if (stages_.size() == 1) return stages_.front()->take(now);
    for (FlowEnds* ends : stages_) {
      if (std::optional<Packet> packet = ends->take(now)) {
        packet->is_last = false;
        return packet;
      }
    }
    return std::nullopt;
  }
  void deliver(int64_t tag, Cycle now) override { ends_for(tag).deliver(tag, now); }

 protected:
  const Message& message(int64_t tag) const { return messages_[tag]; }
  FlowEnds& ends_for(int64_t tag) const {
    if (stages_.size() == 1) return *stages_.front();
    return **std::ranges::find(stages_, messages_[tag].turn, &FlowEnds::turn);
  }

 private:
  boost::container::small_vector<FlowEnds*, 1> stages_;
  Messages& messages_;
  MeshPort port_;
};

}  // namespace tilecast
