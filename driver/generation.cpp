#include "driver/generation.hpp"

#include <algorithm>

#include "driver/files/outputs.hpp"
#include "sim/generation.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

std::vector<int64_t> read_tokens(const std::filesystem::path& path) {
  const ArrayFile file = ArrayFile::open(path, {"tokens"});
  const int64_t count = file.type.count();
  require(
      count > 0 && count <= Prompt::kMostTokens && (file.type.rank() == 0 || file.type.shape.back() == count),
      "{}: has shape {}, but a prompt is one row of 1 to {} tokens", file.name, shape_text(file.type.shape),
      with_commas(Prompt::kMostTokens));
  const Tensor numbers = file.read(0, {count});
  std::vector<int64_t> tokens = numbers.to<int64_t>();
  require(numbers.to<double>() == numbers.cast(DType::kInt64).to<double>() && std::ranges::min(tokens) >= 0,
          "{}: tokens must be whole numbers of 0 or more", file.name);
  return tokens;
}

/// Two tokens are the fewest that show whether attention is causal.
int64_t converted_tokens(const Prompt& prompt) { return std::max<int64_t>(2, prompt.fed_tokens()); }

}  // namespace

std::optional<Prompt> prompt_of(const Request& request) {
  if (!request.tokens) {
    require(!request.new_tokens && request.stops.empty() && request.contexts.empty(),
            "--new, --stop and --context need a prompt; give --tokens FILE");
    return std::nullopt;
  }
  require(request.new_tokens.has_value(), "say how many tokens to make, with --new N");
  require(request.feeds.inputs.empty() && !request.feeds.frames && !request.labels,
          "a prompt is the only input, so --tokens does not go with --input, --frames or --labels");
  require(!request.timing_only || request.stops.empty(), "--stop needs values, which --timing-only drops");
  return Prompt{read_tokens(*request.tokens), request.new_tokens.value_or(1), request.stops,
                request.contexts};
}

void feed_prompt(FeedOptions& feeding, const Prompt& prompt, Purpose purpose) {
  // A mask grows with the square of the text. Timing needs only its form, which this much shows.
  constexpr int64_t kLongestToTime = 1024;
  std::vector<int64_t> text(purpose == Purpose::kTimingOnly
                                ? std::min(converted_tokens(prompt), kLongestToTime)
                                : converted_tokens(prompt));
  for (size_t i = 0; i < text.size(); ++i) text[i] = prompt.tokens[i % prompt.tokens.size()];
  feeding.built_in = ArrayFile::holding("the prompt, with the tokens to come",
                                        Tensor::from(DType::kInt64, {1, std::ssize(text)}, text));
  feeding.fixes_supplied = true;
}

int64_t Text::token_at(int64_t position) const {
  const int64_t after = position - std::ssize(prompt_.tokens);
  if (after < 0) return prompt_.tokens[position];
  const std::vector<int64_t>& later = given_.empty() ? made_ : given_;
  return later[std::min(after, std::ssize(later) - 1)];
}

Measurements Text::run(const Progress& progress, Observer* observer) {
  require(program_.no_values_reason.empty(), "the program gives no values, because {}; use --timing-only",
          program_.no_values_reason);
  const auto stops = [&] {
    if (!given_.empty()) return made_.size() == given_.size();
    return !made_.empty() && std::ranges::count(prompt_.stops, made_.back()) > 0;
  };
  const auto inputs = [&](int64_t position) {
    return Tensors{Tensor::from(DType::kInt64, {1}, std::vector{token_at(position)}),
                   Tensor::from(DType::kInt64, {1}, std::vector{position})};
  };
  const auto keep = [&](int64_t position, const Tensors& outputs) {
    if (stops()) return;
    outputs_.push_back(outputs);
    if (position + 1 >= std::ssize(prompt_.tokens)) made_.push_back(outputs[1].to<int64_t>()[0]);
  };
  Measurements measured =
      measure_generation(program_, host_values(program_, {inputs, keep}).get(), stops, progress, observer);
  if (measured.generation) measured.generation->tokens = made_;
  return measured;
}

void Text::verify(const UntiledModel& whole) const {
  std::vector<int64_t> text(converted_tokens(prompt_));
  for (int64_t position = 0; position < std::ssize(text); ++position) text[position] = token_at(position);
  const Tensor logits = whole.run({Tensor::from(DType::kInt64, {1, std::ssize(text)}, text)}).front();
  for (int64_t position = 0; position < std::ssize(outputs_); ++position) {
    const Tensors& got = outputs_[position];
    const int64_t width = got[0].count();
    // A model's own output may be of a narrower type than the chip's.
    verify_outputs(program_, position, {got[0].cast(logits.dtype()), got[1]},
                   {logits.strided(got[0].shape(), {width, 1}, position * width), got[1]});
  }
}

}  // namespace tilecast
