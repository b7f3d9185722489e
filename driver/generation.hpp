// The host's side of `generate`.
#pragma once

#include "driver/commands.hpp"
#include "ops/untiled.hpp"

namespace tilecast {

/// Absent unless the request has tokens.
std::optional<Prompt> prompt_of(const Request& request);
/// Has a model converted for the whole text, with no mask and no past. The prompt stands in for the tokens to
/// come.
void feed_prompt(FeedOptions& feeding, const Prompt& prompt, Purpose purpose);

/// One run of a program that has a prompt.
class Text {
 public:
  /// With `given`, those tokens follow the prompt, whatever the model says.
  explicit Text(const Program& program, std::vector<int64_t> given = {})
      : program_(program), prompt_(program.prompt.value_or(Prompt())), given_(std::move(given)) {}

  Measurements run(const Progress& progress, Observer* observer = nullptr);
  /// Throws CheckError unless each token's logits are those that `whole` gives for the whole text at once.
  void verify(const UntiledModel& whole) const;

  /// For each new token, the program's outputs.
  std::span<const Tensors> new_outputs() const {
    return std::span(outputs_).subspan(prompt_.tokens.size() - 1);
  }
  const std::vector<int64_t>& new_tokens() const { return made_; }

 private:
  int64_t token_at(int64_t position) const;

  const Program& program_;
  Prompt prompt_;
  std::vector<int64_t> given_;
  std::vector<int64_t> made_;
  /// By position.
  std::vector<Tensors> outputs_;
};

}  // namespace tilecast
