// What is done with each frame's outputs.
#pragma once

#include <optional>

#include "driver/files/result_folder.hpp"
#include "frontend/array_file.hpp"
#include "report/figures.hpp"

namespace tilecast {

/// Streams each output to a .npy with frames along its first axis, and counts the right answers.
class OutputWriter {
 public:
  /// `labels` has a class for each row of the first output, and repeats with the input's `input_frames`
  /// frames.
  OutputWriter(const Graph& graph, int64_t frames, std::optional<ArrayFile> labels, int64_t input_frames,
               ResultFolder& folder, const std::string& subfolder = "outputs");

  /// Each frame is compared with the one that `ideal` has written.
  void compare_with(const OutputWriter& ideal);

  void add(int64_t frame, const Tensors& outputs);
  void describe(RunFacts& facts) const;

 private:
  void compare(int64_t frame, const Tensors& outputs, const OutputWriter& ideal);
  /// For each row, the place of its greatest score.
  std::vector<int64_t> classes_of(const std::vector<double>& scores) const;
  void score(int64_t frame, const Tensor& scores, const ArrayFile& labels);

  ResultFolder& folder_;
  std::vector<RunFacts::Output> files_;
  std::optional<ArrayFile> labels_;
  int64_t input_frames_;
  /// Of the first output, in a frame.
  int64_t rows_ = 1;
  RunFacts::Accuracy accuracy_;
  std::vector<int64_t> header_bytes_;
  const OutputWriter* ideal_ = nullptr;
  std::vector<Difference> differences_;
  RunFacts::Accuracy agreement_;
};

/// Throws CheckError, naming the first element that differs.
void verify_outputs(const Program& program, int64_t frame, const Tensors& simulated, const Tensors& inferred);

}  // namespace tilecast
