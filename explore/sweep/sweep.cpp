// Runs every point of a space, and writes the table.
#include "explore/sweep/runner.hpp"
#include "report/html/sweep_page.hpp"
#include "report/text/sweep_text.hpp"

namespace tilecast {

Printed sweep_command(const SweepRequest& request) {
  const Space space = space_of(request);
  const std::vector<std::vector<std::string>> grid = sweep_points(space);
  std::vector<Point> points;
  for (size_t model = 0; model < space.models.size(); ++model) {
    for (const std::vector<std::string>& values : grid) points.push_back({model, values});
  }
  PointRunner runner(request, space, {kSweepFile, kReportFile});
  SweepTable table = space.empty_table();
  table.rows = runner.run(points, Depth::kSimulation, [&](size_t done) {
    if (request.base.progress) request.base.progress("points", static_cast<double>(done), std::ssize(points));
  });
  ResultFolder* folder = runner.folder();
  if (folder == nullptr) refuse("no point can run: {}", table.rows.front().result.error);
  table.notes = runner.notes();
  mark_differing_chips(table);
  mark_fronts(table);
  folder->append(kSweepFile, sweep_csv(table));
  folder->append(kReportFile, sweep_page(table));
  folder->commit();
  require(std::ranges::any_of(table.rows, [](const SweepRow& row) { return row.result.error.empty(); }),
          "no point ran; the first because {}", table.rows.front().result.error);
  std::vector<std::string> warnings = runner.warnings();
  extend(warnings, sweep_warnings(table));
  if (runner.known() > 0)
    table.notes.push_back(
        fmt::format("{} points were done already, by an earlier sweep in this folder", runner.known()));
  return {fmt::format("{}results are in {}\n", sweep_summary(table), folder->path().string()), warnings};
}

}  // namespace tilecast
