#pragma once

#include "tests/support/net.hpp"

namespace tilecast::test {

/// The parts of a sequence model that is quantized already. Tensors are batch x tokens x channels.
class SequenceNet : public Net {
 public:
  using Net::Net;

  /// Reals from -1 to 1.
  ValueId noise(const Shape& shape);
  ValueId number(float value);
  ValueId round_tokens(ValueId x, int64_t bits = 8) {
    return op(builtin::kRoundTokens, {x}, {{"bits", int_attribute(bits)}});
  }
  /// With random weights that keep the size of values.
  ValueId project(ValueId x, int64_t outputs, int64_t bits = 8);
  /// To batch x heads x tokens x width.
  ValueId heads(ValueId x, int64_t count);
  /// Written out node by node. Keys and values may have fewer heads.
  ValueId attend(ValueId queries, ValueId keys, ValueId values, bool is_causal,
                 std::optional<ValueId> bias = {});
  ValueId rms_norm(ValueId x);
  /// Steps x items x channels, to the same.
  ValueId recur(const std::string& type, ValueId x, int64_t hidden, Attributes attributes = {});
};

}  // namespace tilecast::test
