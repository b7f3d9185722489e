// Simulates a few mappings of one model, since the performance model leaves out waiting.
#pragma once

#include "mapper/search/model_mapper.hpp"

namespace tilecast {

struct TrialTools {
  const SearchTools& tools;
  const ModelMapper& mapper;
  /// Maps the model as if `mapping.replicate` were false.
  std::function<Mapping()> without_replicas;
  /// Throws InputError unless a mapping keeps to the chip's buffers and pins.
  std::function<void(const Mapping&)> check;
};

/// The fastest of `first` and the others that `mapping.effort` has time for. None need beat a pace of
/// `enough`.
Mapping fastest_in_trials(Mapping first, const TrialTools& with, double enough);

}  // namespace tilecast
