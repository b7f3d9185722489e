// The report of `inspect`.
#pragma once

#include <string>
#include <vector>

#include "ir/tensor.hpp"

namespace tilecast {

struct InspectedOperator {
  std::string name;
  std::string type;
  /// Of the inputs that are not constant.
  std::vector<Shape> inputs;
  std::vector<Shape> outputs;
  int64_t macs = 0;
  int64_t parameters = 0;
  /// Of its outputs, as the model stores them.
  int64_t activation_bytes = 0;
  bool on_device = false;
  /// Empty on the device, and on a host node that only packs or unpacks a transfer.
  std::string host_reason;
};

struct Inspection {
  std::string model_name;
  std::vector<InspectedOperator> operators;
  /// A tensor that several operators share counts once.
  int64_t parameters = 0;
  std::vector<std::string> notes;
};

/// Leaves the notes out; they belong on stderr.
std::string inspection_text(const Inspection& inspection);
std::string inspection_json(const Inspection& inspection);

}  // namespace tilecast
