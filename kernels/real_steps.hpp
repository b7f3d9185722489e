// Arithmetic on lanes that hold real numbers. It uses only what IEEE 754 rounds in one way, in a fixed order,
// so every CPU gives the same bits.
#pragma once

#include <cstdint>
#include <span>

#include "ir/real_step.hpp"

namespace tilecast {

/// `side` holds the pixel of the step's other operand, if it has one.
void apply_real_step(const RealStep& step, std::span<int32_t> lanes, const int32_t* side);

float curve_at(std::span<const float> knots, float x);
/// In place, over all of them. If all are minus infinity, they become 0.
void softmax_of(std::span<float> row);
/// Writes codes from -`most` to `most`, and gives their scale.
float round_row(std::span<const float> row, int32_t most, int32_t* codes);
/// The scale that kRoundToken has left in these lanes.
float token_scale(const int32_t* lanes, CodeRange codes);

}  // namespace tilecast
