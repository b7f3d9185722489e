#include "report/text/diff.hpp"

#include <fmt/core.h>

#include "report/run_diff.hpp"
#include "report/text/table.hpp"

namespace tilecast {
namespace {

std::string changes_text(const std::string& what, const std::vector<RunDiff::Change>& changes) {
  Table table({what, ">A", ">B", ">change"});
  for (const RunDiff::Change& change : changes)
    table.add({change.name, change.before, change.after,
               change.ratio ? fmt::format("{:+.1f}%", 100 * (*change.ratio - 1)) : ""});
  return (changes.empty() ? fmt::format("no {} changed\n", what) : table.text()) + "\n";
}

std::string layer_changes(const std::vector<RunDiff::Layer>& layers) {
  Table table(
      {"layer", ">tiles", ">busy cycles", ">starved cycles", ">blocked cycles", ">uJ", ">off chip", "type"});
  for (const RunDiff::Layer& layer : layers) {
    std::vector<std::string> cells = {layer.short_name};
    for (const RunDiff::Change& field : layer.fields)
      cells.push_back(field.before == field.after ? "=" : field.before + " -> " + field.after);
    table.add(std::move(cells));
  }
  return (layers.empty() ? "no layer changed\n" : table.text()) + "\n";
}

}  // namespace

std::string diff_text(const NamedResult& before, const NamedResult& after) {
  const RunDiff diff = diff_runs(before, after);
  const RunDiff::Side& a = diff.before;
  const RunDiff::Side& b = diff.after;
  std::string text = fmt::format("A is {}\nB is {}\n", a.name, b.name);
  if (a.model != b.model)
    text += fmt::format("the models differ: A ran {}, and B ran {}\n", a.model, b.model);
  text += "\n" + changes_text("key", diff.keys) + changes_text("unit cost", diff.costs) +
          layer_changes(diff.layers) + changes_text("figure", diff.figures);
  if (a.bottleneck == b.bottleneck) return text + fmt::format("the bottleneck stayed: {}\n", a.bottleneck);
  return text + fmt::format("the bottleneck moved\n  from {} ({})\n  to   {} ({})\n", a.bottleneck,
                            a.bottleneck_kind, b.bottleneck, b.bottleneck_kind);
}

}  // namespace tilecast
