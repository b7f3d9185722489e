#include "driver/outputs.hpp"

#include <algorithm>
#include <set>

#include "frontend/npy.hpp"
#include "ir/error.hpp"
#include "ir/text.hpp"

namespace tilecast {
namespace {

/// A name from a model may be anything; this one is safe on any file system.
std::string file_stem(const std::string& name) {
  constexpr size_t kLongest = 80;
  std::string stem = name.substr(0, kLongest);
  std::ranges::replace_if(
      stem, [](char letter) { return std::isalnum(static_cast<uint8_t>(letter)) == 0; }, '_');
  return stem.empty() ? "output" : stem;
}

}  // namespace

OutputWriter::OutputWriter(const Graph& graph, int64_t frames, std::optional<ArrayFile> labels,
                           int64_t input_frames, ResultFolder& folder)
    : folder_(folder), labels_(std::move(labels)), input_frames_(input_frames) {
  std::set<std::string> stems;
  for (const GraphOutput& output : graph.outputs) {
    std::string stem = file_stem(output.name);
    while (!stems.insert(lower_case(stem)).second) stem += fmt::format("_{}", files_.size());
    TensorType type = graph.values[output.value].type;
    if (type.shape.empty() && frames > 1) type.shape = {1};
    if (!type.shape.empty()) type.shape[0] *= frames;
    folder_.append(files_.emplace_back(RunFacts::Output{output.name, "outputs/" + stem + ".npy"}).path,
                   npy_header(type));
  }
  if (!labels_) return;
  const TensorType& scores = graph.values[graph.outputs.front().value].type;
  require(scores.count() > 0, "{}: the first output is empty, so it names no class", labels_->name);
  rows_ = scores.rank() >= 2 ? scores.shape[0] : 1;
  require(labels_->type.count() == input_frames * rows_, "{}: has {} labels, but the input has {} items",
          labels_->name, labels_->type.count(), input_frames * rows_);
}

void OutputWriter::add(int64_t frame, const Tensors& outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    folder_.append(files_[i].path,
                   {reinterpret_cast<const char*>(outputs[i].bytes().data()), outputs[i].bytes().size()});
  }
  if (labels_) at_place(labels_->name, [&, &labels = *labels_] { score(frame, outputs.front(), labels); });
}

void OutputWriter::score(int64_t frame, const Tensor& scores, const ArrayFile& labels) {
  const std::vector<double> values = scores.to<double>();
  const int64_t classes = std::ssize(values) / rows_;
  auto row = values.begin();
  for (const double label : labels.read(frame % input_frames_ * rows_, {rows_}).to<double>()) {
    require(label >= 0 && label < static_cast<double>(classes),
            "label {} is not one of the first output's {} classes", label, classes);
    accuracy_.right += static_cast<double>(std::max_element(row, row + classes) - row) == label ? 1 : 0;
    ++accuracy_.total;
    row += classes;
  }
}

void OutputWriter::describe(RunFacts& facts) const {
  facts.outputs = files_;
  if (labels_) facts.accuracy = accuracy_;
}

void verify_outputs(const Program& program, int64_t frame, const Tensors& simulated,
                    const Tensors& inferred) {
  for (size_t i = 0; i < simulated.size(); ++i) {
    if (simulated[i] == inferred[i]) continue;
    const auto byte =
        std::ranges::mismatch(simulated[i].bytes(), inferred[i].bytes()).in1 - simulated[i].bytes().begin();
    const int64_t element = byte / dtype_bytes(simulated[i].dtype());
    throw CheckError(fmt::format(
        "the simulation disagrees with infer in frame {}: element {} of output '{}' is {}, not {}{}", frame,
        element, program.host.outputs[i].name, simulated[i].to<double>()[element],
        inferred[i].to<double>()[element],
        program.arch.tile.sum_bits < 32 ? "; run without --verify to see whether sums overflow tile.sum_bits"
                                        : ""));
  }
}

}  // namespace tilecast
