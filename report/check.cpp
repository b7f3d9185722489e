#include "report/check.hpp"

#include <algorithm>
#include <cmath>
#include "ir/error.hpp"
#include "ir/text.hpp"
#include "report/escape.hpp"
#include "report/json.hpp"
#include "report/table.hpp"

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

double figure_in(const Json& json, const std::string& figure, const std::string& file) {
  require(json.contains(figure) && json[figure].is_number() && json[figure] >= 0,
          "{}: has no number for {}; give the result of `run` or `sim`", file, figure);
  return json[figure];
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
                              : after < before ? "better"
                                               : kSame;
  return {
      figure,      text(before),
      text(after), before == after || before == 0 ? "" : fmt::format("{:+.2f}%", 100 * (after / before - 1)),
      verdict,     fails};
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
      comparison.changes.push_back({figure, "", "", "", "MISSING", true});
      continue;
    }
    const auto before = digest(old, baseline, output.key());
    const auto after = digest(now, result, output.key());
    if (before && after) {
      comparison.changes.push_back({figure, before->substr(0, kShown), after->substr(0, kShown), "",
                                    before == after ? kSame : "CHANGED", before != after});
    } else {
      comparison.notes.push_back(
          fmt::format("{} was NOT COMPARED: {} has no digest of it, and its file is not beside it", figure,
                      before ? result.name : baseline.name));
    }
  }
  if (old["outputs"].empty()) return;
  for (const auto& output : now["outputs"].items()) {
    if (!old["outputs"].contains(output.key()))
      comparison.changes.push_back({"output '" + output.key() + "'", "", "", "", "NEW", true});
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
  const Json old = parse_result(baseline.name, baseline.json);
  const Json now = parse_result(result.name, result.json);
  Comparison comparison;
  try {
    // A baseline from `infer` has only outputs.
    const bool has_figures = old.contains("latency_cycles") || old.at("outputs").empty();
    for (size_t index = 0; has_figures && index < kFigures.size(); ++index) {
      const std::string figure(kFigures.at(index).second);
      const double before = figure_in(old, figure, baseline.name);
      const double after = figure_in(now, figure, result.name);
      comparison.changes.push_back(compare_figure(figure, before, after, tolerances.of(figure)));
      if (!figure.ends_with("_cycles")) continue;
      const double old_mhz = figure_in(old.at("arch"), "clock_mhz", baseline.name);
      const double mhz = figure_in(now.at("arch"), "clock_mhz", result.name);
      if (mhz != old_mhz)
        comparison.changes.push_back(compare_figure(std::string(kFigures.at(index).first) + "_us",
                                                    before / old_mhz, after / mhz, tolerances.of(figure)));
    }
    compare_outputs(comparison, old, baseline, now, result);
    if (old.contains("model_sha256") && old["model_sha256"] != now.value("model_sha256", Json()))
      comparison.notes.emplace_back("the two ran different models");
    if (old.contains("arch") && now.contains("arch")) {
      const auto renamed = [](const Json& step) { return step["op"] == "replace"; };
      if (std::ranges::any_of(Json::diff(old["arch"], now["arch"]), renamed))
        comparison.notes.emplace_back("the chips differ; `tilecast diff` shows how");
    }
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
