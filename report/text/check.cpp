#include "report/text/check.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "report/json/json.hpp"
#include "report/text/table.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// When a rise beyond the tolerance fails. It always does if the figure has a tolerance of its own.
enum class Held : uint8_t {
  kAlways,
  /// Tiles that are on the die anyway cost nothing to use, and energy and area have their own rows.
  kOnLargerDie,
  /// The same energy for more frames a second is no fault.
  kAtNoBetterRate,
  /// It follows from figures that are held.
  kIfNamed,
};

struct CheckedFigure {
  /// As a tolerance may name it, and as result.json does.
  std::string_view short_name;
  std::string_view name;
  Held held = Held::kAlways;
  bool is_priced = false;
  /// Results from before there were cost models lack it.
  bool is_new = false;
};

constexpr std::array<CheckedFigure, 9> kFigures = {{
    {.short_name = "latency", .name = "latency_cycles"},
    {.short_name = "interval", .name = "interval_cycles"},
    {.short_name = "tiles", .name = "tiles_used", .held = Held::kOnLargerDie},
    {.short_name = "energy", .name = "energy_uj", .is_priced = true},
    {.short_name = "area", .name = "area_mm2", .is_priced = true},
    {.short_name = "power",
     .name = "power_w",
     .held = Held::kAtNoBetterRate,
     .is_priced = true,
     .is_new = true},
    {.short_name = "peak_power",
     .name = "peak_power_w",
     .held = Held::kAtNoBetterRate,
     .is_priced = true,
     .is_new = true},
    {.short_name = "power_density",
     .name = "power_w_per_mm2",
     .held = Held::kIfNamed,
     .is_priced = true,
     .is_new = true},
    {.short_name = "energy_delay",
     .name = "energy_delay_uj_us",
     .held = Held::kIfNamed,
     .is_priced = true,
     .is_new = true},
}};
constexpr const char* kBetter = "better";

/// `figure` may be nested, as in "macs.host".
const Json& field_in(const Json& json, const std::string& figure, const std::string& file,
                     bool (Json::*suits)() const noexcept) {
  const Json::json_pointer place("/" + join(split(figure, '.'), "/"));
  require(json.contains(place) && (json[place].*suits)(),
          "{}: has no {}, so it is damaged or is not the result of `run` or `sim`; write it again", file,
          figure);
  return json[place];
}

double figure_in(const Json& json, const std::string& figure, const std::string& file) {
  const double number = field_in(json, figure, file, &Json::is_number);
  require(number >= 0, "{}: its {} is below zero; write it again", file, figure);
  return number;
}

Change compare_figure(const std::string& figure, double before, double after, double tolerance) {
  const auto text = [](double number) {
    return number == std::floor(number) && number < 1e18 ? with_commas(static_cast<int64_t>(number))
                                                         : fmt::format("{:.6g}", number);
  };
  // A rise of just the tolerance passes, whatever its last bit.
  const bool fails = after > before * (1 + tolerance) * (1 + 1e-12);
  const std::string verdict = fails            ? fmt::format("WORSE by more than {:g}%", 100 * tolerance)
                              : after > before ? "within tolerance"
                              : after < before ? kBetter
                                               : kSame;
  return {
      .figure = figure,
      .before = text(before),
      .after = text(after),
      .percent = before == after || before == 0 ? "" : fmt::format("{:+.2f}%", 100 * (after / before - 1)),
      .verdict = verdict,
      .fails = fails};
}

/// One of the two results.
struct Compared {
  Json json;
  const std::string& name;

  double operator[](const std::string& figure) const { return figure_in(json, figure, name); }
  const Json& list(const std::string& field) const { return field_in(json, field, name, &Json::is_array); }
  /// `infer` writes none of these. Any one of them shows that all figures should be there.
  bool is_simulated() const {
    return json.contains("arch") || json.contains("layers") || json.contains("macs") ||
           std::ranges::any_of(kFigures, [&](const auto& figure) { return json.contains(figure.name); });
  }
  bool has_cost_model() const { return json.contains("arch") && json["arch"].contains("cost_model"); }
  std::string cost_model() const {
    return has_cost_model() ? json["arch"]["cost_model"].get<std::string>() : "flat";
  }
  double places() const { return (*this)["arch.mesh.width"] * (*this)["arch.mesh.height"]; }
  double interval_us() const { return (*this)["interval_cycles"] / (*this)["arch.clock_mhz"]; }
};

/// Why a rise does not fail; empty if it does.
std::string excuse(Held held, const Compared& old, const Compared& now) {
  if (held == Held::kOnLargerDie && now.places() <= old.places()) return "more, on no larger a die";
  if (held == Held::kAtNoBetterRate && now.interval_us() < old.interval_us())
    return "higher, at a better rate";
  return held == Held::kIfNamed ? "higher" : "";
}

void compare_figures(Comparison& comparison, const Compared& old, const Compared& now,
                     const Tolerances& tolerances) {
  const bool is_priced_alike = old.cost_model() == now.cost_model();
  const bool has_new = old.has_cost_model() && now.has_cost_model();
  for (const CheckedFigure& checked : kFigures) {
    const std::string figure(checked.name);
    // A ratio whose divisor is zero is null.
    const auto is_null = [&](const Compared& run) { return run.json.value(figure, Json(0)).is_null(); };
    if (checked.is_new && (!has_new || is_null(old) || is_null(now))) continue;
    const double before = old[figure];
    Change change = compare_figure(figure, before, now[figure], tolerances.of(figure));
    if (checked.is_priced && !is_priced_alike) continue;
    if (const std::string why = excuse(checked.held, old, now);
        change.fails && !tolerances.names(figure) && !why.empty()) {
      change.verdict = why;
      change.fails = false;
    }
    comparison.changes.push_back(change);
    if (!figure.ends_with("_cycles") || old["arch.clock_mhz"] == now["arch.clock_mhz"]) continue;
    comparison.changes.push_back(compare_figure(std::string(checked.short_name) + "_us",
                                                before / old["arch.clock_mhz"],
                                                now[figure] / now["arch.clock_mhz"], tolerances.of(figure)));
  }
  if (!is_priced_alike) {
    comparison.notes.push_back(
        fmt::format("energy, area and power were NOT COMPARED: the baseline has the {0} cost model and the "
                    "result the {1} one, which cannot be compared; "
                    "run with --set cost_model={0}, or write the baseline again",
                    old.cost_model(), now.cost_model()));
  } else if (!has_new) {
    comparison.notes.push_back(fmt::format("power was NOT COMPARED: {} does not give it",
                                           old.has_cost_model() ? now.name : old.name));
  }
}

/// Nothing of this may grow at all.
Change compare_count(const std::string& figure, double before, double after,
                     const std::vector<std::string>& new_ones = {}) {
  Change change = compare_figure(figure, before, after, 0);
  if (change.fails) change.verdict = new_ones.empty() ? "MORE" : "MORE: " + some_names(new_ones);
  return change;
}

/// The host takes no time, so work that falls to it improves every other figure.
void compare_host_work(Comparison& comparison, const Compared& old, const Compared& now) {
  std::set<std::string> known;
  for (const Json& node : old.list("host_operators")) known.insert(node.at("name"));
  std::vector<std::string> fallen;
  for (const Json& node : now.list("host_operators")) {
    if (!known.contains(node.at("name"))) fallen.push_back(node["name"]);
  }
  const auto count = [](const Compared& run) {
    return static_cast<double>(run.list("host_operators").size());
  };
  const std::vector<Change> changes = {compare_count("macs.host", old["macs.host"], now["macs.host"]),
                                       compare_count("host_operators", count(old), count(now), fallen)};
  for (Change& earlier : comparison.changes) {
    if (earlier.verdict == kBetter && std::ranges::any_of(changes, &Change::fails))
      earlier.verdict = "lower, with more on the host";
  }
  comparison.changes.insert(comparison.changes.end(), changes.begin(), changes.end());
}

/// Their kinds. Results from before there were problems show only overflows, in their layers.
std::multiset<std::string> problems_of(const Compared& run) {
  std::multiset<std::string> kinds;
  if (run.json.contains("problems")) {
    for (const Json& problem : run.list("problems")) kinds.insert(problem.at("kind"));
    return kinds;
  }
  for (const Json& layer : run.json.value("layers", Json::array())) {
    if (layer.value("sum_overflows", int64_t{0}) > 0) return {"overflow"};
  }
  return kinds;
}

void compare_problems(Comparison& comparison, const Compared& old, const Compared& now) {
  std::multiset<std::string> before = problems_of(old);
  std::multiset<std::string> after = problems_of(now);
  if (!old.json.contains("problems") || !now.json.contains("problems")) {
    comparison.notes.push_back(
        fmt::format("problems other than overflow were NOT COMPARED: {} does not list them",
                    old.json.contains("problems") ? now.name : old.name));
    for (auto* kinds : {&before, &after})
      std::erase_if(*kinds, [](const std::string& kind) { return kind != "overflow"; });
  }
  // The flat model does not look for these.
  for (auto* kinds : {&before, &after}) {
    if (old.cost_model() != now.cost_model())
      std::erase_if(*kinds,
                    [](const std::string& kind) { return kind == "contradiction" || kind == "unbuildable"; });
  }
  std::vector<std::string> added;
  std::ranges::set_difference(after, before, std::back_inserter(added));
  Change& change = comparison.changes.emplace_back(
      compare_count("problems", static_cast<double>(before.size()), static_cast<double>(after.size())));
  if (added.empty()) return;
  change.verdict = "NEW: " + join(added);
  change.fails = true;
}

/// A key that only one of them has is newer than the other's release.
bool differ(const Json& a, const Json& b) {
  if (!a.is_object() || !b.is_object()) return a != b;
  for (const auto& [key, value] : a.items()) {
    if (b.contains(key) && differ(value, b[key])) return true;
  }
  return false;
}

void compare_outputs(Comparison& comparison, const Json& old, const NamedResult& baseline, const Json& now,
                     const NamedResult& result) {
  // A file that is at hand speaks for itself. Results from before digests were recorded have nothing else.
  const auto digest = [](const Json& json, const NamedResult& file,
                         const std::string& name) -> std::optional<std::string> {
    if (auto own = file.digest_of ? file.digest_of(json["outputs"][name]) : std::nullopt) return own;
    const Json recorded = json.value("output_sha256", Json::object());
    return recorded.contains(name) ? std::optional(recorded[name].get<std::string>()) : std::nullopt;
  };
  constexpr size_t kShown = 8;
  for (const auto& output : old.at("outputs").items()) {
    const std::string figure = "output '" + output.key() + "'";
    if (!now.at("outputs").contains(output.key())) {
      comparison.changes.push_back({.figure = figure, .verdict = "MISSING", .fails = true});
      continue;
    }
    const auto before = digest(old, baseline, output.key());
    const auto after = digest(now, result, output.key());
    if (before && after) {
      comparison.changes.push_back({.figure = figure,
                                    .before = before->substr(0, kShown),
                                    .after = after->substr(0, kShown),
                                    .verdict = before == after ? kSame : "CHANGED",
                                    .fails = before != after});
    } else {
      comparison.notes.push_back(
          fmt::format("{} was NOT COMPARED: {} has no digest of it, and its file is not beside it", figure,
                      before ? result.name : baseline.name));
    }
  }
  if (old["outputs"].empty())
    return comparison.notes.push_back(
        fmt::format("outputs were NOT COMPARED: {} is of a run without values", baseline.name));
  for (const auto& output : now["outputs"].items()) {
    if (!old["outputs"].contains(output.key()))
      comparison.changes.push_back(
          {.figure = "output '" + output.key() + "'", .verdict = "NEW", .fails = true});
  }
}

}  // namespace

void Tolerances::set(const std::string& text) {
  const size_t equals = text.find('=');
  const std::string_view amount = trimmed(std::string_view(text).substr(equals + 1));
  const double share = amount == "0" ? 0
                       : amount.ends_with('%')
                           ? parse_real(trimmed(amount.substr(0, amount.size() - 1))).value_or(-1) / 100
                           : -1;
  require(share >= 0 && std::isfinite(share),
          "the tolerance '{}' must be in per cent, as in 2% or energy=0.5%", text);
  if (equals == std::string::npos) {
    others_ = share;
    return;
  }
  const std::string_view name = trimmed(std::string_view(text).substr(0, equals));
  const auto* found = std::ranges::find_if(
      kFigures, [&](const auto& figure) { return name == figure.short_name || name == figure.name; });
  std::vector<std::string> names(kFigures.size());
  std::ranges::transform(kFigures, names.begin(),
                         [](const auto& figure) { return std::string(figure.short_name); });
  require(found != kFigures.end(), "the tolerance '{}' names no figure that is checked: {}", text,
          join(names));
  own_[std::string(found->name)] = share;
}

bool Comparison::fails() const { return std::ranges::any_of(changes, &Change::fails); }

std::string Comparison::text() const {
  Table table({"figure", ">baseline", ">result", ">change", ""});
  for (const Change& change : changes)
    table.add({change.figure, change.before, change.after, change.percent, change.verdict});
  return table.text() + notes_text(notes);
}

Comparison compare_results(const NamedResult& baseline, const NamedResult& result,
                           const Tolerances& tolerances) {
  const Compared old{parse_result(baseline.name, baseline.json), baseline.name};
  const Compared now{parse_result(result.name, result.json), result.name};
  Comparison comparison;
  try {
    for (const Compared* run : {&old, &now}) field_in(run->json, "outputs", run->name, &Json::is_object);
    if (old.is_simulated() || old.json["outputs"].empty()) {
      compare_figures(comparison, old, now, tolerances);
      compare_host_work(comparison, old, now);
    } else {
      comparison.notes.push_back(
          fmt::format("time, energy, area and the host's work were NOT COMPARED: {} is from `infer`, which "
                      "has only outputs",
                      old.name));
    }
    compare_problems(comparison, old, now);
    compare_outputs(comparison, old.json, baseline, now.json, result);
    if (old.json.contains("model_sha256") &&
        old.json["model_sha256"] != now.json.value("model_sha256", Json()))
      comparison.notes.emplace_back("the two ran different models");
    if (old.json.contains("arch") && now.json.contains("arch") && differ(old.json["arch"], now.json["arch"]))
      comparison.notes.emplace_back("the chips differ; `tilecast diff` shows how");
  } catch (const Json::exception& error) {
    refuse("{} or {}: is not a result.json: {}", baseline.name, result.name, valid_utf8(error.what()));
  }
  return comparison;
}

bool lacks_cost_model(const NamedResult& result) {
  const Compared run{parse_result(result.name, result.json), result.name};
  return run.is_simulated() && !run.has_cost_model();
}

std::string baseline_text(const NamedResult& result) {
  Json json = parse_result(result.name, result.json);
  json.erase("runtime");
  return json_text(json, 2);
}

}  // namespace tilecast
