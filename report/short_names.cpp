#include "report/short_names.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "support/text.hpp"

namespace tilecast {
namespace {

/// PyTorch repeats a module's name in that of its child: "/conv/conv.1/Conv" is "conv.1/Conv".
std::string without_repeats(const std::string& name) {
  const std::vector<std::string> parts = split(name, '/');
  std::vector<std::string> kept;
  for (size_t index = 0; index < parts.size(); ++index) {
    if (!parts[index].empty() &&
        (index + 1 == parts.size() || !parts[index + 1].starts_with(parts[index] + ".")))
      kept.push_back(parts[index]);
  }
  return join(kept, "/");
}

/// Each ends in its separator. A number stays with the word before it.
std::vector<std::string> name_parts(const std::string& name) {
  std::vector<std::string> parts(1);
  for (size_t at = 0; at < name.size(); ++at) {
    parts.back() += name[at];
    if (std::string_view("/.;:").find(name[at]) != std::string_view::npos && at + 1 < name.size() &&
        (name[at] != '.' || std::isdigit(static_cast<unsigned char>(name[at + 1])) == 0))
      parts.emplace_back();
  }
  return parts;
}

/// Each run of parts that are `dropped` becomes one "~".
std::string without_parts(const std::vector<std::string>& parts, const std::set<std::string>& dropped) {
  std::string text;
  for (const std::string& part : parts)
    text += !dropped.contains(part) ? part : text.ends_with('~') ? "" : "~";
  return text;
}

bool has_digit(const std::string& part) { return part.find_first_of("0123456789") != std::string::npos; }

size_t distinct_count(const std::vector<std::string>& names) {
  return std::set(names.begin(), names.end()).size();
}

/// The commonest first. A block's number is kept, unless every name has it.
std::vector<std::string> droppable_parts(const std::vector<std::vector<std::string>>& names) {
  constexpr size_t kMostTried = 32;
  std::map<std::string, size_t> counts;
  for (const std::vector<std::string>& parts : names) {
    for (const std::string& part : std::set(parts.begin(), parts.end())) ++counts[part];
  }
  std::vector<std::string> common;
  for (const auto& [part, count] : counts) {
    if (count > 1 && (count == names.size() || !has_digit(part))) common.push_back(part);
  }
  std::ranges::stable_sort(common, std::greater<>(),
                           [&](const std::string& part) { return counts.at(part); });
  common.resize(std::min(common.size(), kMostTried));
  return common;
}

}  // namespace

std::vector<std::string> short_names(const std::vector<std::string>& names, size_t most) {
  const auto is_long = [&](const std::string& name) { return name.size() > most; };
  if (std::ranges::none_of(names, is_long)) return names;
  const size_t distinct = distinct_count(names);
  std::vector<std::string> shown(names.size());
  std::ranges::transform(names, shown.begin(), without_repeats);
  if (distinct_count(shown) < distinct) shown = names;
  std::vector<std::vector<std::string>> parts(names.size());
  std::ranges::transform(shown, parts.begin(), name_parts);
  std::set<std::string> dropped;
  for (const std::string& part : droppable_parts(parts)) {
    dropped.insert(part);
    std::vector<std::string> shorter;
    bool helps = false;
    bool empties = false;
    for (const std::vector<std::string>& own : parts) {
      const std::string& before = shown[shorter.size()];
      helps |= shorter.emplace_back(without_parts(own, dropped)) != before && is_long(before);
      // A name keeps something after its block's number.
      const auto last = std::find_if(own.rbegin(), own.rend(),
                                     [&](const std::string& one) { return !dropped.contains(one); });
      empties |= last == own.rend() || (last != own.rbegin() && has_digit(*last));
    }
    if (helps && !empties && distinct_count(shorter) == distinct) {
      shown = std::move(shorter);
    } else {
      dropped.erase(part);
    }
  }
  return shown;
}

std::vector<std::string> short_layer_names(const Program& program, size_t most) {
  std::vector<std::string> names;
  for (const LayerInfo& layer : program.layers) names.push_back(layer.operators.front().name);
  return short_names(names, most);
}

}  // namespace tilecast
