// The inputs of a text model that follow from its tokens, by the names that Hugging Face's exports give them.
#pragma once

#include <optional>
#include <string>

#include "frontend/array_file.hpp"

namespace tilecast {

inline constexpr const char* kTokensInput = "input_ids";

bool is_past_input(const std::string& name);
/// The input whose tokens this one goes with. Absent if it is not one that can be supplied.
std::optional<std::string> tokens_behind(const std::string& name);

/// `tokens` is their batch and their length, and `past` the length of what came before them. Each dimension
/// that `input` leaves open follows from those.
ArrayFile supplied_input(const DeclaredInput& input, const Shape& tokens, int64_t past);

}  // namespace tilecast
