#include "report/html/sweep_page.hpp"

#include "report/html/page.hpp"
#include "report/text/sweep_text.hpp"

namespace tilecast {
namespace embedded {
std::string_view sweep_html();
std::string_view scatter_js();
std::string_view sweep_js();
}  // namespace embedded

namespace {

/// In the order of `figure_names`, with null for those that it lacks.
Json figure_list(const PointResult& result) {
  Json list = Json::array();
  for (const std::string& name : figure_names()) {
    const std::optional<double> number = result.number(name);
    list.push_back(number ? Json(*number) : Json());
  }
  return list;
}

}  // namespace

std::string sweep_page(const SweepTable& table) {
  Json data = {{"keys", table.keys},
               {"notes", table.notes},
               {"warnings", sweep_warnings(table)},
               {"limits", Json::array()}};
  for (const std::string& name : figure_names())
    data["figures"].push_back({{"name", name}, {"sign", is_more_better(name) ? -1 : 1}});
  for (const Limit& limit : table.limits)
    data["limits"].push_back(
        {{"figure", limit.figure}, {"is_least", limit.is_least}, {"bound", limit.bound}});
  for (const SweepRow& row : table.rows)
    data["points"].push_back({{"values", row.values},
                              {"model", row.model},
                              {"status", row.status()},
                              {"pareto", row.is_on_front},
                              {"command", row.command},
                              {"bottleneck", row.result.text("bottleneck.name")},
                              {"notes", row.result.text("notes")},
                              {"problems", row.result.text("problems")},
                              {"chip", row.result.text("chip")},
                              {"figures", figure_list(row.result)}});
  const JointRow* best = table.best();
  for (const JointRow& chip : table.chips) {
    data["chips"].push_back(
        {{"rows", chip.rows}, {"fault", chip.fault}, {"pareto", chip.is_on_front}, {"best", &chip == best}});
    if (chip.rows.size() > 1) data["chips"].back()["figures"] = figure_list(chip.result);
  }
  if (const std::optional<SearchFacts>& facts = table.search) {
    data["search"] = {{"objective", facts->objective},
                      {"size", facts->space_size},
                      {"screened", facts->screened},
                      {"effects", facts->effects}};
    for (size_t key = 0; key < table.keys.size(); ++key)
      data["search"]["near_best"].push_back(table.near_best(key));
  }
  return html_page(table.search ? "tilecast search" : "tilecast sweep", embedded::sweep_html(), data,
                   std::string(embedded::scatter_js()).append(embedded::sweep_js()));
}

}  // namespace tilecast
