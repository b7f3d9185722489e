#include "driver/files/outputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "frontend/npy.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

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
                           int64_t input_frames, ResultFolder& folder, const std::string& subfolder)
    : folder_(folder), labels_(std::move(labels)), input_frames_(input_frames) {
  std::set<std::string> stems;
  for (const GraphOutput& output : graph.outputs) {
    std::string stem = file_stem(output.name);
    while (!stems.insert(lower_case(stem)).second) stem += fmt::format("_{}", files_.size());
    TensorType type = graph.values[output.value].type;
    if (type.shape.empty() && frames > 1) type.shape = {1};
    if (!type.shape.empty()) type.shape[0] *= frames;
    const std::string header = npy_header(type);
    header_bytes_.push_back(std::ssize(header));
    folder_.append(files_.emplace_back(RunFacts::Output{output.name, subfolder + "/" + stem + ".npy"}).path,
                   header);
  }
  const TensorType& scores = graph.values[graph.outputs.front().value].type;
  rows_ = scores.rank() >= 2 ? scores.shape[0] : 1;
  if (!labels_) return;
  require(scores.count() > 0, "{}: the first output is empty, so it names no class", labels_->name);
  require(labels_->type.count() == input_frames * rows_, "{}: has {} labels, but the input has {} items",
          labels_->name, labels_->type.count(), input_frames * rows_);
}

void OutputWriter::add(int64_t frame, const Tensors& outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    folder_.append(files_[i].path, outputs[i].chars());
  }
  if (ideal_ != nullptr) compare(frame, outputs, *ideal_);
  if (labels_) at_place(labels_->name, [&, &labels = *labels_] { score(frame, outputs.front(), labels); });
}

std::vector<int64_t> OutputWriter::classes_of(const std::vector<double>& scores) const {
  std::vector<int64_t> classes;
  for (auto row = scores.begin(); row != scores.end(); row += std::ssize(scores) / rows_)
    classes.push_back(std::max_element(row, row + std::ssize(scores) / rows_) - row);
  return classes;
}

void OutputWriter::score(int64_t frame, const Tensor& scores, const ArrayFile& labels) {
  const std::vector<int64_t> chosen = classes_of(scores.to<double>());
  const int64_t classes = scores.count() / rows_;
  auto row = chosen.begin();
  for (const double label : labels.read(frame % input_frames_ * rows_, {rows_}).to<double>()) {
    require(label >= 0 && label < static_cast<double>(classes) && label == std::floor(label),
            "label {} is not one of the first output's {} classes, which are the whole numbers from 0 to {}",
            label, classes, classes - 1);
    accuracy_.right += static_cast<double>(*row++) == label ? 1 : 0;
    ++accuracy_.total;
  }
}

void OutputWriter::compare_with(const OutputWriter& ideal) {
  ideal_ = &ideal;
  differences_.resize(files_.size());
}

void OutputWriter::compare(int64_t frame, const Tensors& outputs, const OutputWriter& ideal) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const int64_t size = std::ssize(outputs[i].bytes());
    const std::string bytes = folder_.read(ideal.files_[i].path, header_bytes_[i] + frame * size, size);
    const std::vector<double> exact =
        Tensor::from_bytes(outputs[i].dtype(), outputs[i].shape(), std::as_bytes(std::span(bytes)))
            .to<double>();
    const std::vector<double> got = outputs[i].to<double>();
    differences_[i].add(exact, got);
    if (i > 0) continue;
    const std::vector<int64_t> wanted = classes_of(exact);
    agreement_.right += std::inner_product(wanted.begin(), wanted.end(), classes_of(got).begin(), int64_t{0},
                                           std::plus<>(), std::equal_to<>());
    agreement_.total += std::ssize(wanted);
  }
}

void OutputWriter::describe(RunFacts& facts) const {
  facts.outputs = files_;
  for (RunFacts::Output& output : facts.outputs) output.sha256 = folder_.sha256_of(output.path);
  if (labels_) facts.accuracy = accuracy_;
  if (ideal_ != nullptr)
    facts.ideal = {.outputs = ideal_->files_,
                   .differences = differences_,
                   .accuracy = labels_ ? std::optional(ideal_->accuracy_) : std::nullopt,
                   .agreement = agreement_};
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
        least_sum_bits(program.arch) < 32
            ? "; run without --verify to see whether sums overflow tile.sum_bits"
            : ""));
  }
}

}  // namespace tilecast
