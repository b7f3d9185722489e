#include "explore/sweep/space.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "arch/load.hpp"
#include "driver/request_text.hpp"
#include "driver/run_options.hpp"
#include "support/files.hpp"
#include "support/random.hpp"
#include "support/yaml.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxPoints = 100'000;
constexpr int64_t kMaxSweepBytes = 1 << 22;

/// Null if the axis is a key of the chip.
const RunOption* varied_option(const std::string& key) {
  const RunOption* option = find_option(key);
  return option != nullptr && option->can_vary ? option : nullptr;
}

std::vector<std::string> range_values(double first, double last, double step, bool multiplies) {
  require(std::isfinite(first) && std::isfinite(last) && first <= last &&
              (multiplies ? step > 1 && first > 0 : step > 0),
          "a range must rise, by a step above 0 or a factor above 1");
  std::vector<std::string> values;
  for (double count = 0;; ++count) {
    const double value = multiplies ? first * std::pow(step, count) : first + step * count;
    if (!(value <= last + std::abs(last) * 1e-12)) return values;
    require(std::ssize(values) < kMaxPoints, "a range may have at most {} values", with_commas(kMaxPoints));
    values.push_back(fmt::format("{:.12g}", value));
  }
}

/// "1..8", "0..1+0.25" or "16..256x2"; anything else stands for itself.
std::vector<std::string> word_values(const std::string& word) {
  const size_t dots = word.find("..");
  const std::optional<double> first =
      dots == std::string::npos ? std::nullopt : parse_real(word.substr(0, dots));
  if (!first) return {word};
  const size_t mark = word.find_first_of("x*+", dots);
  const std::optional<double> last = parse_real(word.substr(dots + 2, mark - dots - 2));
  const std::optional<double> step = mark == std::string::npos ? 1 : parse_real(word.substr(mark + 1));
  if (!last || !step) refuse("'{}' is not a range such as 1..8, 0..1+0.25 or 16..256x2", word);
  return range_values(*first, *last, *step, mark != std::string::npos && word[mark] != '+');
}

void add_axis(Space& space, Axis axis) {
  if (varied_option(axis.key) == nullptr) require_key(axis.key);
  std::set<std::string> seen;
  std::erase_if(axis.values, [&](const std::string& value) { return !seen.insert(value).second; });
  require(!axis.values.empty() && !seen.contains(""), "a value of {} is missing", axis.key);
  const auto earlier = std::ranges::find(space.axes, axis.key, &Axis::key);
  (earlier == space.axes.end() ? space.axes.emplace_back() : *earlier) = std::move(axis);
}

/// Commas inside brackets belong to their value.
Axis parse_axis(const std::string& text) {
  const size_t equals = text.find('=');
  require(equals != std::string::npos && equals > 0,
          "write KEY=A,B or KEY=FIRST..LAST, as in noc.link_bits=32,64");
  Axis axis{std::string(trimmed(text.substr(0, equals)))};
  std::string word;
  int64_t depth = 0;
  for (const char letter : text.substr(equals + 1) + ',') {
    depth += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
    if (letter != ',' || depth != 0) {
      word += letter;
      continue;
    }
    for (const std::string& value : word_values(std::string(trimmed(std::exchange(word, "")))))
      axis.values.push_back(value);
  }
  require(depth == 0, "a bracket is not closed");
  return axis;
}

Axis read_axis(const YamlEntry& entry) {
  Axis axis{entry.key};
  if (entry.value.IsMap()) {
    std::map<std::string, double> given;
    for (const YamlEntry& part : entry.entries({"from", "to", "step", "times"}))
      given[part.key] = part.real();
    if (!given.contains("from") || !given.contains("to") || given.size() > 3)
      entry.refuse_as("a list, or from and to with a step or times");
    const double step = given.contains("times") ? given["times"] : given.contains("step") ? given["step"] : 1;
    axis.values = at_place(fmt::format("line {}", entry.line), [&] {
      return range_values(given["from"], given["to"], step, given.contains("times"));
    });
    return axis;
  }
  for (const YamlEntry& item : entry.value.IsSequence() ? entry.items() : std::vector{entry}) {
    for (const std::string& value : at_place(fmt::format("line {}", item.line), [&] {
           return word_values(item.value.IsScalar() ? item.word() : item.text());
         }))
      axis.values.push_back(value);
  }
  return axis;
}

/// Gives what all its models have in common.
Request read_sweep_file(const fs::path& path, Space& space, std::vector<std::string> own_keys) {
  extend(own_keys, {"models", "vary", "limits", "seed"});
  const std::vector<YamlEntry> entries =
      yaml_root(read_file(path, kMaxSweepBytes)).entries(request_keys(own_keys));
  require(!entries.empty(), "it is empty; list a model, and the keys to `vary`");
  const fs::path folder = path.parent_path();
  Request shared;
  read_request(shared, entries, folder);
  for (const YamlEntry& entry : entries) {
    if (entry.key == "samples" && !space.samples) space.samples = entry.whole(1, kMaxPoints);
    if (entry.key == "seed" && !space.seed) space.seed = entry.whole(0, UINT32_MAX);
    if (entry.key == "budget" && !space.budget) space.budget = entry.whole(1, SearchRequest::kMaxBudget);
    if (entry.key == "model_weights" && space.model_weights.empty()) space.model_weights = entry.reals();
    if (entry.key == "objective" && !space.objective) {
      const std::string figure = entry.word();
      at_place(fmt::format("line {}", entry.line), [&] { require_figure(figure); });
      space.objective = figure;
    }
    if (entry.key == "limits") space.limits.set(entry);
    for (const YamlEntry& item : entry.key == "vary" ? entry.entries() : std::vector<YamlEntry>()) {
      const Axis axis = read_axis(item);
      at_place(fmt::format("line {}", item.line), [&] { add_axis(space, axis); });
    }
    for (const YamlEntry& item : entry.key == "models" ? entry.items() : std::vector<YamlEntry>()) {
      require(!shared.source, "line {}: give either model or models", entry.line);
      read_request(space.models.emplace_back(shared),
                   item.value.IsMap() ? item.entries(request_keys({}))
                                      : std::vector<YamlEntry>{{"model", item.value, item.line}},
                   folder);
    }
  }
  return shared;
}

/// What `space` has already wins over the file.
Space read_space(const SweepRequest& request, Space space, const std::vector<std::string>& own_keys) {
  Request shared;
  if (const auto& file = request.file)
    shared = at_place(valid_utf8(file->string()), [&] { return read_sweep_file(*file, space, own_keys); });
  if (!request.models.empty()) space.models.clear();
  for (const fs::path& model : request.models) space.models.emplace_back(shared).source = model;
  if (space.models.empty()) space.models.push_back(shared);
  for (Request& model : space.models) {
    overlay(model, request.base);
    model.no_cache = request.base.no_cache;
    model.timing_only |= model.feeds.inputs.empty();
    require(!model.timing_only || !(model.verify || model.labels),
            "--verify and --labels need values, and so --input");
  }
  std::set<std::string> varied;
  for (const std::string& text : request.vary) {
    at_place("--vary " + text, [&] {
      const Axis axis = parse_axis(text);
      require(varied.insert(axis.key).second, "{} is varied twice; give all its values at once", axis.key);
      add_axis(space, axis);
    });
  }
  for (const std::string& text : request.limits) at_place("--limit " + text, [&] { space.limits.set(text); });
  return space;
}

}  // namespace

Request Space::request(size_t model, const std::vector<std::string>& values) const {
  Request made = models[model];
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const std::string& key = axes[axis].key;
    if (const RunOption* option = varied_option(key)) {
      require(option->access.add(made, values[axis]), "{} is '{}', but must be {}", key, values[axis],
              option->access.takes);
    } else {
      made.settings.push_back(key + "=" + values[axis]);
    }
  }
  return made;
}

SweepTable Space::empty_table() const {
  SweepTable table{.limits = limits.list(), .model_weights = model_weights};
  for (const Axis& axis : axes) table.keys.push_back(axis.key);
  table.model_weights.resize(models.size(), 1);
  return table;
}

Space space_of(const SweepRequest& request) {
  return read_space(request, {.samples = request.samples, .seed = request.seed}, {"samples"});
}

Space space_of(const SearchRequest& request) {
  if (const auto& figure = request.objective) at_place("--objective", [&] { require_figure(*figure); });
  Space space = read_space(request.space,
                           {.seed = request.space.seed,
                            .objective = request.objective,
                            .budget = request.budget,
                            .model_weights = request.model_weights},
                           {"objective", "budget", "model_weights"});
  require(!space.axes.empty(),
          "there is nothing to choose from; give the values of a key, as in --vary noc.link_bits=32,64");
  const std::vector<double>& weights = space.model_weights;
  require(weights.empty() ||
              (weights.size() == space.models.size() &&
               std::ranges::all_of(weights, [](double weight) { return weight > 0 && weight <= 1e9; })),
          "the models' weights must be a number above 0 for each of the {} models", space.models.size());
  return space;
}

std::vector<std::vector<std::string>> sweep_points(const Space& space) {
  double all = 1;
  for (const Axis& axis : space.axes) all *= static_cast<double>(axis.values.size());
  const double wanted = std::min(all, space.samples ? static_cast<double>(*space.samples) : all);
  require(wanted * static_cast<double>(space.models.size()) <= kMaxPoints,
          "that is {:.0f} points, and the limit is {}; take some with --samples, or use `search`",
          wanted * static_cast<double>(space.models.size()), with_commas(kMaxPoints));
  std::set<std::vector<int64_t>> chosen;
  Random random(space.seed.value_or(0));
  while (static_cast<double>(chosen.size()) < wanted) {
    std::vector<int64_t> picks(space.axes.size());
    int64_t rest = std::ssize(chosen);
    for (size_t axis = 0; axis < picks.size(); ++axis) {
      const int64_t size = std::ssize(space.axes[axis].values);
      picks[axis] = wanted < all ? random.below(size) : rest % size;
      rest /= size;
    }
    chosen.insert(picks);
  }
  std::vector<std::vector<std::string>> points;
  for (const std::vector<int64_t>& picks : chosen) {
    std::vector<std::string>& values = points.emplace_back();
    for (size_t axis = 0; axis < picks.size(); ++axis) values.push_back(space.axes[axis].values[picks[axis]]);
  }
  return points;
}

}  // namespace tilecast
