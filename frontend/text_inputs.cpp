#include "frontend/text_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tilecast {

bool is_past_input(const std::string& name) { return name.starts_with("past_") || name.starts_with("past."); }

std::optional<std::string> tokens_behind(const std::string& name) {
  if (name == "decoder_attention_mask") return "decoder_input_ids";
  const std::array kNames = {"attention_mask", "cache_position", "position_ids", "token_type_ids",
                             "use_cache_branch"};
  return is_past_input(name) || std::ranges::count(kNames, name) > 0 ? std::optional(kTokensInput)
                                                                     : std::nullopt;
}

ArrayFile supplied_input(const DeclaredInput& input, const Shape& tokens, int64_t past) {
  const bool is_mask = input.name.ends_with("attention_mask");
  const bool counts = input.name == "position_ids" || input.name == "cache_position";
  const int64_t length = is_past_input(input.name) ? past : tokens.back() + (is_mask ? past : 0);
  Shape shape;
  for (const DeclaredInput::Dimension& dimension :
       input.dimensions.value_or(std::vector<DeclaredInput::Dimension>(2))) {
    const bool is_batch = shape.empty() && input.name != "cache_position";
    shape.push_back(dimension.size.value_or(is_batch ? tokens.front() : length));
  }
  std::vector<int64_t> values(element_count(shape),
                              is_mask || (input.name == "use_cache_branch" && past > 0) ? 1 : 0);
  for (int64_t i = 0; counts && i < std::ssize(values); ++i) values[i] = past + i % length;
  ArrayFile file = ArrayFile::holding("the supplied " + input.name, Tensor::from(input.dtype, shape, values));
  if (is_past_input(input.name)) {
    file.note = past == 0 ? "the past is not given, so it is empty" : "the past is not given, so it is zeros";
  } else {
    file.note =
        fmt::format("input '{}' is not given, so it {}", input.name,
                    counts ? fmt::format("counts from {}", past) : (is_mask ? "is ones" : "is zeros"));
  }
  return file;
}

}  // namespace tilecast
