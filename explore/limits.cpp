#include "explore/limits.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"
#include "support/text.hpp"
#include "support/yaml.hpp"

namespace tilecast {

void require_figure(const std::string& name) {
  if (std::ranges::count(figure_names(), name) == 0)
    refuse("no figure is called '{}'{}", name,
           did_you_mean(name, figure_names(), "; the figures are " + join(figure_names())));
}

void Limits::add(const Limit& limit) {
  require_figure(limit.figure);
  std::erase_if(limits_, [&](const Limit& other) {
    return other.figure == limit.figure && other.is_least == limit.is_least;
  });
  limits_.push_back(limit);
}

void Limits::set(const std::string& text) {
  const size_t equals = text.find('=');
  const double bound =
      equals == std::string::npos ? NAN : parse_real(trimmed(text.substr(equals + 1))).value_or(NAN);
  require(std::isfinite(bound) && equals > 0,
          "write FIGURE<=NUMBER or FIGURE>=NUMBER, in quotes, as in 'area_mm2<=50'");
  const bool has_sign = text[equals - 1] == '<' || text[equals - 1] == '>';
  add({std::string(trimmed(text.substr(0, equals - (has_sign ? 1 : 0)))), text[equals - 1] == '>', bound});
}

void Limits::set(const YamlEntry& section) {
  for (const YamlEntry& entry : section.entries()) {
    for (const YamlEntry& end : entry.value.IsMap() ? entry.entries({"min", "max"}) : std::vector{entry}) {
      const Limit limit{entry.key, end.key == "min", end.real()};
      at_place(fmt::format("line {}", end.line), [&] { add(limit); });
    }
  }
}

std::vector<std::string> Limits::exceeded_by(const PointResult& result) const {
  std::vector<std::string> beyond;
  for (const Limit& limit : limits_) {
    const std::optional<double> number = result.number(limit.figure);
    if (!number) beyond.push_back(fmt::format("it has no {} to hold to the limit", limit.figure));
    if (number && (limit.is_least ? *number < limit.bound : *number > limit.bound))
      beyond.push_back(fmt::format("{} is {:.6g}, {} the limit of {}", limit.figure, *number,
                                   limit.is_least ? "below" : "above", limit.bound));
  }
  return beyond;
}

}  // namespace tilecast
