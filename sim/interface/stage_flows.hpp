#pragma once

#include <map>

#include "sim/interface/endpoint.hpp"

namespace tilecast {

/// Owns the ends of all the flows of a stage or a loading, and the wires between them.
class StageFlows {
 public:
  /// `describe` is given the dataflow and the wires, and gives the rest.
  template <class Describe>
  StageFlows(const Stage& stage, const Describe& describe)
      : dataflow_(stage), grants_(dataflow_.receivers.size()), simulated_(describe(dataflow_, grants_)) {}
  StageFlows(const StageFlows&) = delete;

  const SimulatedStage& simulated() const { return simulated_; }
  FlowEnds& ends_at(Endpoint& endpoint) {
    return ends_.try_emplace(endpoint.port().at, simulated_, endpoint).first->second;
  }
  void add_counters(Counters& counters) const {
    counters.flows.resize(dataflow_.flows.size());
    counters.most_held.resize(dataflow_.receivers.size());
    for (const auto& [at, ends] : ends_) ends.add_counters(counters);
  }

 private:
  Dataflow dataflow_;
  IdVector<ReceiverId, GrantWire> grants_;
  SimulatedStage simulated_;
  std::map<Attachment, FlowEnds> ends_;
};

}  // namespace tilecast
