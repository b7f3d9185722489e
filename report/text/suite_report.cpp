#include "report/text/suite_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/escape.hpp"
#include "report/text/table.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

std::string one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

}  // namespace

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
