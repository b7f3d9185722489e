#include "report/text/check.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "report/escape.hpp"
#include "report/json/json.hpp"
#include "report/text/table.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// Each as a tolerance may name it, and as result.json does.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kFigures = {
    {{"latency", "latency_cycles"},
     {"interval", "interval_cycles"},
     {"tiles", "tiles_used"},
     {"energy", "energy_uj"},
     {"area", "area_mm2"}}};
constexpr const char* kSame = "the same";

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
           std::ranges::any_of(kFigures, [&](const auto& figure) { return json.contains(figure.second); });
  }
};

void compare_figures(Comparison& comparison, const Compared& old, const Compared& now,
                     const Tolerances& tolerances) {
  const auto places = [](const Compared& run) { return run["arch.mesh.width"] * run["arch.mesh.height"]; };
  for (const auto& [short_name, name] : kFigures) {
    const std::string figure(name);
    const double before = old[figure];
    Change& change =
        comparison.changes.emplace_back(compare_figure(figure, before, now[figure], tolerances.of(figure)));
    // Tiles that are on the die anyway cost nothing to use, and energy and area have their own rows.
    if (figure == "tiles_used" && change.fails && !tolerances.names(figure) && places(now) <= places(old)) {
      change.verdict = "more, on no larger a die";
      change.fails = false;
    }
    if (!figure.ends_with("_cycles") || old["arch.clock_mhz"] == now["arch.clock_mhz"]) continue;
    comparison.changes.push_back(compare_figure(std::string(short_name) + "_us",
                                                before / old["arch.clock_mhz"],
                                                now[figure] / now["arch.clock_mhz"], tolerances.of(figure)));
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

std::string one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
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
      kFigures, [&](const auto& figure) { return name == figure.first || name == figure.second; });
  require(found != kFigures.end(),
          "the tolerance '{}' names no figure that is checked: latency, interval, tiles, energy or area",
          text);
  own_[std::string(found->second)] = share;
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

std::string baseline_text(const NamedResult& result) {
  Json json = parse_result(result.name, result.json);
  json.erase("runtime");
  return json_text(json, 2);
}

std::string suite_table(const std::vector<CaseReport>& cases) {
  Table table({"case", "figure", ">baseline", ">result", ">change", ""});
  std::vector<std::string> notes;
  for (const CaseReport& one : cases) {
    bool any = !one.error.empty();
    if (any) table.add({one.name, "", "", "", "", "ERROR: " + one.error});
    for (const Change& change : one.comparison.changes) {
      if (change.verdict == kSame) continue;
      table.add({one.name, change.figure, change.before, change.after, change.percent, change.verdict});
      any = true;
    }
    if (!any) table.add({one.name, "", "", "", "", kSame});
    for (const std::string& note : one.comparison.notes) notes.push_back(one.name + ": " + note);
  }
  return table.text() + notes_text(notes);
}

std::string junit_xml(const std::string& suite, const std::vector<CaseReport>& cases) {
  std::string body;
  int64_t errors = 0;
  int64_t failures = 0;
  double seconds = 0;
  for (const CaseReport& one : cases) {
    body += fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n", markup_text(suite),
                        markup_text(one.name), one.seconds);
    seconds += one.seconds;
    std::vector<std::string> worse;
    for (const Change& change : one.comparison.changes) {
      if (change.fails) worse.push_back(change.figure + " is " + change.verdict);
    }
    const std::string table = markup_text(one.comparison.text());
    if (!one.error.empty()) {
      ++errors;
      body += fmt::format("      <error message=\"{}\"/>\n", markup_text(one_line(one.error)));
    } else if (!worse.empty()) {
      ++failures;
      body += fmt::format("      <failure message=\"{}\">{}</failure>\n",
                          markup_text(one_line(join(worse, "; "))), table);
    } else {
      body += fmt::format("      <system-out>{}</system-out>\n", table);
    }
    body += "    </testcase>\n";
  }
  const std::string counts = fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}" time="{:.3f}")",
                                         markup_text(suite), cases.size(), failures, errors, seconds);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0}>\n{1}  "
      "</testsuite>\n</testsuites>\n",
      counts, body);
}

}  // namespace tilecast
