// What a model is fed: which file goes to which input, the shapes that follow, and each frame's tensors.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "frontend/array_file.hpp"

namespace tilecast {

struct FeedOptions {
  /// "[NAME=]FILE" and "[NAME=]1x3x224x224". Those without a name go to the inputs in order.
  std::vector<std::string> inputs;
  std::vector<std::string> shapes;
  /// One number, or one for each channel.
  std::vector<double> mean;
  std::vector<double> std;
  std::optional<int64_t> frames;
  /// For a text model's tokens, or else the first input, if `inputs` is empty.
  std::optional<ArrayFile> built_in;

  /// The option that gave `inputs`, for messages.
  std::string flag = "--input";
  /// "NAME=N", for a symbolic dimension of any input.
  std::vector<std::string> dims;

  /// Tokens are the only input: what is supplied for them becomes a constant.
  bool fixes_supplied = false;
};

/// Were a whole image taken as a constant, the model would fold away and seem to cost nothing.
inline constexpr int64_t kLongestList = 4 * kMaxRank;

/// The inputs of a graph whose shapes are all known.
std::vector<DeclaredInput> fixed_inputs(const Graph& graph);

class Feeds {
 public:
  /// Refuses a file that does not suit its input, and a dynamic dimension that nothing fixes.
  Feeds(const std::vector<DeclaredInput>& declared, const FeedOptions& options);

  size_t size() const { return feeds_.size(); }
  /// Of one frame.
  const TensorType& type(size_t input) const { return feeds_[input].type; }
  bool is_given(size_t input) const { return feeds_[input].file.has_value(); }
  /// Whether it was supplied, and is to be a constant.
  bool is_fixed(size_t input) const { return fixes_supplied_ && feeds_[input].is_supplied; }
  bool is_all_given() const {
    return std::ranges::all_of(feeds_, [](const Feed& feed) { return feed.file.has_value(); });
  }
  /// The input's one frame. Refuses if it has none, or several.
  Tensor constant(size_t input) const;
  /// The later inputs move up.
  void remove(size_t input);

  /// Removes the inputs that have none of these names.
  void keep_only(const std::vector<std::string>& names);

  const std::string& name(size_t input) const { return feeds_[input].declared.name; }
  /// How many frames the input's file has.
  int64_t file_frames(size_t input) const { return feeds_[input].frames; }
  /// The whole of its file, if that is short enough to decide a shape.
  std::optional<Tensor> short_list(size_t input) const;
  int64_t frames() const;
  /// Of the longest file.
  int64_t file_frames() const;
  /// Refuses files for only some of the inputs.
  void require_all_or_none() const;
  /// Files repeat as needed. An input with no file is seeded noise. Quantizing would hide a NaN, so it can be
  /// refused.
  Tensors frame(int64_t index, bool refuse_nan = false) const;

  std::vector<std::string> notes() const;
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  struct Feed {
    DeclaredInput declared;
    std::optional<ArrayFile> file;
    TensorType type;
    int64_t frames = 1;
    /// Set if --mean and --std apply.
    std::optional<int64_t> channel_axis;
    /// It follows from a text model's tokens.
    bool is_supplied = false;
  };

  /// Splits each "[NAME=]TEXT" and gives the text for each input.
  std::vector<std::optional<std::string>> assign(const std::vector<std::string>& given,
                                                 std::string_view flag) const;
  void fix_dimension(const std::string& text);
  void resolve_shapes();
  /// The input whose tokens an input with no file follows from. Null if there is none.
  const Feed* tokens_of(const Feed& feed) const;
  void supply_text_inputs();
  void choose_normalized();
  Tensor read(const Feed& feed, const ArrayFile& file, int64_t index) const;

  std::vector<Feed> feeds_;
  std::string flag_;
  std::vector<double> mean_;
  std::vector<double> std_;
  std::optional<int64_t> frames_;
  std::vector<std::filesystem::path> paths_;
  bool fixes_supplied_ = false;
};

}  // namespace tilecast
