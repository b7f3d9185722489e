#include "report/short_names.hpp"

#include <algorithm>
#include <map>
#include <numeric>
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

std::string without_common_parts(const std::string& name, const std::map<std::string, int64_t>& counts,
                                 size_t most) {
  const std::vector<std::string> parts = name_parts(name);
  std::vector<size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](size_t part) { return counts.at(parts[part]); });
  std::vector<bool> is_dropped(parts.size());
  std::string text = name;
  for (size_t step = 0; step + 1 < order.size() && text.size() > most; ++step) {
    is_dropped[order[step]] = true;
    text.clear();
    for (size_t part = 0; part < parts.size(); ++part)
      text += !is_dropped[part] ? parts[part] : text.ends_with('~') ? "" : "~";
  }
  return text;
}

}  // namespace

std::vector<std::string> short_names(const std::vector<std::string>& names, size_t most) {
  // Dropping parts one by one takes time that grows with the square of their number.
  constexpr size_t kLongest = 1024;
  if (std::ranges::all_of(names, [&](const std::string& name) { return name.size() <= most; })) return names;
  std::vector<std::string> plain(names.size());
  std::ranges::transform(names, plain.begin(), without_repeats);
  std::map<std::string, int64_t> counts;
  for (const std::string& name : plain) {
    for (const std::string& part : name_parts(name)) ++counts[part];
  }
  std::vector<std::string> shown = plain;
  for (std::string& name : shown) {
    if (name.size() <= kLongest) name = without_common_parts(name, counts, most);
  }
  for (const std::vector<std::string>* longer : {&std::as_const(plain), &names}) {
    std::map<std::string, std::set<std::string_view>> meanings;
    for (size_t index = 0; index < names.size(); ++index) meanings[shown[index]].insert(names[index]);
    for (size_t index = 0; index < names.size(); ++index) {
      if (meanings[shown[index]].size() > 1) shown[index] = (*longer)[index];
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
