#include "frontend/feeds.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "frontend/text_inputs.hpp"
#include "support/error.hpp"
#include "support/random.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

using Dimensions = std::vector<DeclaredInput::Dimension>;

/// Whether `shape` has the declared sizes, from axis `first` on.
bool suits(const Dimensions& declared, const Shape& shape, size_t first = 0) {
  if (declared.size() != shape.size()) return false;
  for (size_t axis = first; axis < shape.size(); ++axis) {
    if (declared[axis].size.value_or(shape[axis]) != shape[axis]) return false;
  }
  return true;
}

void fix_shape(DeclaredInput& input, const std::string& text) {
  Shape shape;
  for (const std::string& part : split(lower_case(text), text.find(',') == std::string::npos ? 'x' : ',')) {
    require(shape.emplace_back(parse_integer(part).value_or(0)) > 0,
            "write sizes above zero, as in 1x3x224x224");
  }
  require(!input.dimensions || suits(*input.dimensions, shape),
          "input '{}' has shape {}; only its dynamic dimensions can be set", input.name, input.shape_text());
  Dimensions dimensions = input.dimensions.value_or(Dimensions(shape.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) dimensions[axis].size = shape[axis];
  input.dimensions = dimensions;
}

/// The shape of one frame of a file, and how many frames it has.
std::pair<Shape, int64_t> frames_of(const DeclaredInput& input, const Shape& file) {
  if (!input.dimensions) return {file, 1};
  const Dimensions& declared = *input.dimensions;
  if (suits(declared, file) && (file.empty() || declared[0].size || file[0] == 0)) return {file, 1};
  Shape frame = file;
  if (!file.empty() && suits(declared, file, 1)) {
    frame[0] = declared[0].size.value_or(1);
    if (file[0] > 0 && frame[0] > 0 && file[0] % frame[0] == 0) return {frame, file[0] / frame[0]};
  }
  if (!file.empty() && file[0] > 0 && suits(declared, frame = {file.begin() + 1, file.end()}))
    return {frame, file[0]};
  frame = file;
  frame.insert(frame.begin(), 1);
  require(suits(declared, frame),
          "has shape {}, but input '{}' takes {}, or more such frames along the first axis", shape_text(file),
          input.name, input.shape_text());
  return {frame, 1};
}

bool has_nan(const Tensor& tensor) {
  if (!is_float(tensor.dtype())) return false;
  const Tensor floats = tensor.cast(DType::kFloat32);
  return std::count_if(floats.data<float>(), floats.data<float>() + floats.count(),
                       [](float x) { return std::isnan(x); }) > 0;
}

Tensor noise(const TensorType& type, uint64_t seed) {
  Random random(Random(seed).next());
  std::vector<float> values(type.count());
  for (float& value : values)
    value = static_cast<float>(is_float(type.dtype)
                                   ? random.unit()
                                   : static_cast<double>(random.below(is_8_bit(type.dtype) ? 128 : 2)));
  return Tensor::from(type.dtype, type.shape, values);
}

}  // namespace

std::vector<DeclaredInput> fixed_inputs(const Graph& graph) {
  std::vector<DeclaredInput> inputs;
  for (const ValueId id : graph.inputs)
    inputs.push_back(DeclaredInput::fixed(graph.values[id].name, graph.values[id].type));
  return inputs;
}

Feeds::Feeds(const std::vector<DeclaredInput>& declared, const FeedOptions& options)
    : flag_(options.flag),
      mean_(options.mean),
      std_(options.std),
      frames_(options.frames),
      fixes_supplied_(options.fixes_supplied) {
  for (const DeclaredInput& input : declared) feeds_.push_back({input});
  for (const std::string& text : options.dims) at_place("--dim " + text, [&] { fix_dimension(text); });
  const auto shapes = assign(options.shapes, "--shape");
  const auto files = assign(options.inputs, flag_);
  for (size_t i = 0; i < feeds_.size(); ++i) {
    if (const auto& text = shapes[i])
      at_place("--shape " + *text, [&] { fix_shape(feeds_[i].declared, *text); });

    if (const auto& path = files[i])
      feeds_[i].file = ArrayFile::open(paths_.emplace_back(*path), feeds_[i].declared);
  }
  if (options.built_in && options.inputs.empty() && !feeds_.empty()) {
    const auto tokens =
        std::ranges::find(feeds_, kTokensInput, [](const Feed& feed) { return feed.declared.name; });
    (tokens != feeds_.end() ? *tokens : feeds_[0]).file = options.built_in;
  }
  for (const Feed& feed : feeds_)
    require(!fixes_supplied_ || feed.file || tokens_of(feed) != nullptr,
            "generate feeds only tokens, but the model also takes '{}'", feed.declared.name);
  resolve_shapes();
  supply_text_inputs();
  if (!mean_.empty() || !std_.empty()) choose_normalized();
}

std::vector<std::optional<std::string>> Feeds::assign(const std::vector<std::string>& given,
                                                      std::string_view flag) const {
  std::vector<std::optional<std::string>> texts(feeds_.size());
  std::vector<std::string> names;
  for (const Feed& feed : feeds_) names.push_back(feed.declared.name);
  std::vector<std::string> unnamed;
  for (const std::string& text : given) {
    const auto named =
        std::ranges::find_if(names, [&](const std::string& name) { return text.starts_with(name + "="); });
    if (named == names.end()) {
      std::error_code ignored;
      require(text.find('=') == std::string::npos || std::filesystem::exists(text, ignored),
              "{} {}: the model has no input '{}'; its inputs are: {}", flag, text,
              text.substr(0, text.find('=')), join(names));
      unnamed.push_back(text);
      continue;
    }
    require(!texts[named - names.begin()], "{} is given twice for input '{}'", flag, *named);
    texts[named - names.begin()] = text.substr(named->size() + 1);
  }
  for (const std::string& text : unnamed) {
    const auto open = std::ranges::find(texts, std::optional<std::string>());
    require(open != texts.end(),
            "{} {}: the model has no more inputs than these: {}. Put frames along the first axis of one file",
            flag, text, join(names));
    *open = text;
  }
  return texts;
}

void Feeds::fix_dimension(const std::string& text) {
  const size_t equals = text.rfind('=');
  const int64_t size = parse_integer(text.substr(equals + 1)).value_or(0);
  require(equals != std::string::npos && equals > 0 && size >= 1 && size <= kMaxElements,
          "write NAME=N, with N from 1 to {}", kMaxElements);
  const std::string name = text.substr(0, equals);
  std::vector<std::string> symbols;
  for (Feed& feed : feeds_) {
    if (!feed.declared.dimensions) continue;
    for (DeclaredInput::Dimension& dimension : *feed.declared.dimensions) {
      if (!dimension.symbol.empty() && std::ranges::count(symbols, dimension.symbol) == 0)
        symbols.push_back(dimension.symbol);
      if (dimension.symbol != name) continue;
      require(dimension.size.value_or(size) == size, "'{}' is given two sizes", name);
      dimension.size = size;
    }
  }
  if (std::ranges::count(symbols, name) == 0)
    refuse("no input has a dimension of that name{}",
           did_you_mean(name, symbols, symbols.empty() ? "" : "; they have " + some_names(symbols)));
}

void Feeds::resolve_shapes() {
  std::map<std::string, int64_t> symbols;
  for (Feed& feed : feeds_) {
    feed.type.dtype = feed.declared.dtype;
    if (feed.file)
      std::tie(feed.type.shape, feed.frames) =
          at_place(feed.file->name, [&] { return frames_of(feed.declared, feed.file->type.shape); });
    const Dimensions dimensions = feed.declared.dimensions.value_or(Dimensions());
    for (size_t axis = 0; axis < dimensions.size(); ++axis) {
      const std::optional<int64_t> size = feed.file ? feed.type.shape[axis] : dimensions[axis].size;
      if (size && !dimensions[axis].symbol.empty()) symbols.emplace(dimensions[axis].symbol, *size);
    }
  }
  for (Feed& feed : feeds_) {
    if (tokens_of(feed) != nullptr) continue;
    const DeclaredInput& input = feed.declared;
    for (const auto& dimension : feed.file ? Dimensions() : input.dimensions.value_or(Dimensions(2))) {
      const bool known = dimension.size || symbols.contains(dimension.symbol);
      require(known || feed.type.shape.empty(),
              "input '{0}' has {1}, which is not fixed; give --input, --dim NAME=N, or --shape {0}=SIZES as "
              "in 1x3x224x224",
              input.name, input.dimensions ? "shape " + input.shape_text() : "no recorded shape");
      feed.type.shape.push_back(dimension.size ? *dimension.size : known ? symbols[dimension.symbol] : 1);
    }
    at_place("input '" + input.name + "'", [&] { return feed.type.count(); });
  }
}

const Feeds::Feed* Feeds::tokens_of(const Feed& feed) const {
  const std::optional<std::string> tokens = feed.file ? std::nullopt : tokens_behind(feed.declared.name);
  const auto found = std::ranges::find(feeds_, tokens, [](const Feed& other) { return other.declared.name; });
  return found == feeds_.end() ? nullptr : &*found;
}

void Feeds::supply_text_inputs() {
  // Keys and values have their tokens on the axis before the last.
  int64_t past = 0;
  for (const Feed& feed : feeds_) {
    const Dimensions dimensions = feed.declared.dimensions.value_or(Dimensions());
    if (!is_past_input(feed.declared.name) || dimensions.size() < 2) continue;
    past = feed.file ? feed.type.shape.end()[-2] : dimensions.end()[-2].size.value_or(0);
    break;
  }
  for (Feed& feed : feeds_) {
    const Feed* tokens = tokens_of(feed);
    if (tokens == nullptr) continue;
    require(tokens->type.rank() == 2,
            "input '{}' follows from '{}' only if that is batch x tokens; give it with {}",
            feed.declared.name, tokens->declared.name, flag_);
    feed.type = feed.file.emplace(supplied_input(feed.declared, tokens->type.shape, past)).type;
    feed.is_supplied = true;
  }
}

void Feeds::choose_normalized() {
  require(std::ranges::all_of(mean_, [](double mean) { return std::isfinite(mean); }) &&
              std::ranges::all_of(std_, [](double std) { return std::isnormal(std); }),
          "--mean and --std must be finite, and --std must not be 0");
  const auto count = static_cast<int64_t>(std::max(mean_.size(), std_.size()));
  require(std::min(mean_.size(), std_.size()) <= 1 || mean_.size() == std_.size(),
          "--mean has {} numbers, but --std has {}", mean_.size(), std_.size());
  const bool any_image =
      std::ranges::any_of(feeds_, [](const Feed& feed) { return feed.file && feed.file->is_image; });
  require(any_image || (!feeds_.empty() && feeds_[0].file), "--mean and --std need an --input to work on");
  for (Feed& feed : feeds_) {
    if (!feed.file || (any_image ? !feed.file->is_image : &feed != feeds_.data())) continue;
    const Shape& shape = feed.type.shape;
    const int64_t axis = any_image                               ? feed.file->channel_axis
                         : shape.size() > 1 && shape[1] == count ? 1
                                                                 : feed.type.rank() - 1;
    require(is_float(feed.type.dtype) && axis >= 0 && (count == 1 || shape[axis] == count),
            "--mean and --std have {} numbers, which do not suit input '{}' ({})", count, feed.declared.name,
            feed.type.text());
    feed.channel_axis = axis;
  }
}

Tensor Feeds::read(const Feed& feed, const ArrayFile& file, int64_t index) const {
  const Tensor stored = file.read(index % feed.frames * feed.type.count(), feed.type.shape);
  if (feed.channel_axis) {
    std::vector<double> values = stored.to<double>();
    const AroundAxis around(feed.type.shape, *feed.channel_axis);
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t channel = i / around.inner % around.size;
      values[i] = (values[i] - (mean_.empty() ? 0 : mean_[channel % mean_.size()])) /
                  (std_.empty() ? 1 : std_[channel % std_.size()]);
    }
    return Tensor::from(feed.type.dtype, feed.type.shape, values);
  }
  Tensor tensor = stored.cast(feed.type.dtype);
  require(is_float(feed.type.dtype) || stored.dtype() == feed.type.dtype ||
              tensor.to<double>() == stored.to<double>(),
          "holds numbers that input '{}', which is {}, cannot; convert them first", feed.declared.name,
          dtype_name(feed.type.dtype));
  return tensor;
}

Tensor Feeds::constant(size_t input) const {
  const Feed& feed = feeds_[input];
  if (!feed.file) refuse("give it with --input {}=FILE", feed.declared.name);
  // With a dynamic length, the whole file is the one list that it was meant as.
  const bool whole = feed.declared.dimensions && suits(*feed.declared.dimensions, feed.file->type.shape) &&
                     feed.type.rank() == 1;
  require(feed.frames == 1 || whole, "it must be the same in every frame, but {} has {}", feed.file->name,
          feed.frames);
  return read(
      {.declared = feed.declared, .type = {feed.type.dtype, whole ? feed.file->type.shape : feed.type.shape}},
      *feed.file, 0);
}

void Feeds::remove(size_t input) { feeds_.erase(feeds_.begin() + static_cast<ptrdiff_t>(input)); }

void Feeds::keep_only(const std::vector<std::string>& names) {
  std::erase_if(feeds_, [&](const Feed& feed) { return std::ranges::count(names, feed.declared.name) == 0; });
}

std::optional<Tensor> Feeds::short_list(size_t input) const {
  const Feed& feed = feeds_[input];
  if (!feed.file || feed.type.count() == 0 || feed.type.count() > kLongestList ||
      (feed.frames > 1 && feed.file->type.rank() > 1))
    return std::nullopt;
  return feed.file->read(0, feed.file->type.shape);
}

int64_t Feeds::frames() const {
  if (frames_) return *frames_;
  const int64_t frames = file_frames();
  for (const Feed& feed : feeds_) {
    require(feed.frames == 1 || feed.frames == frames,
            "input '{}' has {} frames, but another has {}; give --frames to have them repeat",
            feed.declared.name, feed.frames, frames);
  }
  return frames;
}

int64_t Feeds::file_frames() const {
  int64_t frames = 1;
  for (const Feed& feed : feeds_) frames = std::max(frames, feed.frames);
  return frames;
}

void Feeds::require_all_or_none() const {
  std::vector<std::string> missing;
  for (const Feed& feed : feeds_) {
    if (!feed.file) missing.push_back(feed.declared.name);
  }
  if (!missing.empty() && std::ssize(missing) < std::ranges::count(feeds_, false, &Feed::is_supplied))
    refuse("there is no file for input '{}'; give {} {}=FILE", join(missing, "', '"), flag_, missing[0]);
}

Tensors Feeds::frame(int64_t index, bool refuse_nan) const {
  Tensors tensors;
  for (const Feed& feed : feeds_) {
    if (!feed.file) tensors.push_back(noise(feed.type, index * feeds_.size() + tensors.size()));
    if (!feed.file) continue;
    const ArrayFile& file = *feed.file;
    tensors.push_back(at_place(file.name, [&] { return read(feed, file, index); }));
    require(!refuse_nan || !has_nan(tensors.back()), "{}: frame {} holds a NaN, which has no 8-bit code",
            file.name, index % feed.frames);
  }
  return tensors;
}

std::vector<std::string> Feeds::notes() const {
  std::vector<std::string> notes;
  for (const Feed& feed : feeds_) {
    if (!feed.file)
      notes.push_back(
          fmt::format("input '{}' is seeded noise; give --input for real outputs", feed.declared.name));
    if (feed.file && !feed.file->note.empty() && std::ranges::count(notes, feed.file->note) == 0)
      notes.push_back(feed.file->note);
  }
  return notes;
}

}  // namespace tilecast
