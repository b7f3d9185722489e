// One operator's tile form to a matrix or to vector steps. Each throws Unfit where tiles cannot run it.
#pragma once

#include "mapper/graph_shaper/step_builder.hpp"
#include "mapper/graph_shaper/view.hpp"

namespace tilecast {

/// The whole matrix of a product, and the lanes that hold its sums.
std::pair<Matrix, StepBuilder> lower_product(const form::Product& product, const Value& input,
                                             const Value& weights,
                                             const std::optional<Flattening>& flattening);

/// A second operand, as the layer that combines it with its lanes sees it.
struct SidePlan {
  /// The axis of the side's own tensor that holds its channels.
  int64_t axis = 0;
  int64_t repeat = 1;
  /// How many times its channels are laid side by side: more than once if it has one for all.
  int64_t copies = 1;
};
SidePlan plan_side(const Shape& side, const Shape& lanes, int64_t channel_axis);

/// For any form with one variable input. `input` has its channels along `axis`; gives the output's channel
/// axis.
int64_t lower_step(StepBuilder& builder, const TileForm& form, const Value& input, int64_t axis,
                   const Value& output);
/// Rounds the lanes if the model quantizes `output`.
void lower_output(StepBuilder& builder, const Value& output);

/// Leaves only one copy of the keys and the values that neighbouring heads share.
Attention share_keys(Attention attention, Operand& keys, Operand& values);

/// Copies the first of `from_pixels` to that place among a state's `pixels`.
Pool shift_of_state(int64_t from_pixels, int64_t pixels, Range place);
/// Sets `loop_layers` in each layer that has any.
void measure_loops(DeviceGraph& graph);

}  // namespace tilecast
