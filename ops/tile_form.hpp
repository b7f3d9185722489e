// What an operator is to a tile. Layers are built from these forms. Before that, the graph shaper's
// clean_up.cpp finds a Cast, and a Pad before a Conv, by name.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "ir/attention.hpp"
#include "ir/step.hpp"
#include "ir/tensor.hpp"

namespace tilecast::form {

struct HostOnly {
  std::string reason = "tiles have no step for this operator";
};

/// Only moves the elements of its first `data_inputs` inputs, so it can be evaluated on elements of any type.
struct Rearrange {
  size_t data_inputs = 1;
};

/// Windows of one of the first two inputs, times the other, which is constant.
struct Product {
  Window window;
  int64_t input_axis = 1;
  int64_t output_axis = 1;
  int64_t groups = 1;
  /// Turns the weights into (tap, input channel) rows of one group's columns.
  std::function<Tensor(const Tensor&)> arrange;
  /// The axis of the weights along which their scale may change.
  int64_t weight_axis = 0;
  double factor = 1;
  /// Empty, or one for each output channel.
  std::vector<double> bias;
  size_t weights_input = 1;
  /// Set if its input is the codes of tokens, each with its scale after them.
  std::optional<CodeRange> token_codes;

  size_t data_input() const { return 1 - weights_input; }
};

/// x * scale + offset, with constants that broadcast to x.
struct Affine {
  Tensor scale;
  Tensor offset;
};

struct Clamp {
  double low;
  double high;
};

/// x < 0 ? x * slopes : x
struct Slope {
  Tensor slopes;
};

/// Of two variable inputs.
enum class Combine : uint8_t { kAdd, kSubtract, kMultiply };

struct Pooling {
  PoolKind kind;
  Window window;
  int64_t input_axis = 1;
  int64_t output_axis = 1;
  /// What a picked pixel holds if it falls on padding. Absent if none does.
  std::optional<double> fill;
  BlendWeights weights;
};

/// 256 reals for the codes of an 8-bit input, from the lowest; or 256 for each index of `axis`.
struct Table {
  Tensor reals;
  std::optional<int64_t> axis;
};

/// kFineTableSize reals, for inputs from `first` on in steps of `step`. Beyond its ends, the output's code
/// stays the same.
struct FineTable {
  Tensor reals;
  double first = 0;
  double step = 1;
};

/// Along one axis.
struct Softmax {
  int64_t axis = 0;
};

/// Only rounds to its output's quantization.
struct Round {};

/// A step on real numbers that needs no other operand. One that spans lanes takes tokens x channels.
struct Real {
  RealStep step;
};

/// Each marks one end of a recurrent cell's loop.
struct State {};
struct NextState {};

}  // namespace tilecast::form

namespace tilecast {

using TileForm =
    std::variant<form::HostOnly, form::Rearrange, form::Product, form::Affine, form::Clamp, form::Slope,
                 form::Combine, form::Pooling, form::Table, form::FineTable, form::Softmax, form::Round,
                 form::Real, Attention, form::State, form::NextState>;

}  // namespace tilecast
