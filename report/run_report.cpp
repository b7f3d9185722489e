#include "report/run_report.hpp"

#include "report/generation.hpp"
#include "report/html/floor_plan.hpp"
#include "report/html/run_page.hpp"
#include "report/json/documents.hpp"

namespace tilecast {

void write_report(const Analysis& analysis, const RunFacts& facts, bool with_mapping, const FileSink& sink) {
  const Program& program = analysis.program;
  const Measurements* measured = analysis.measured;
  PageParts parts{.mapping = mapping_document(analysis)};
  if (with_mapping) sink(kMappingFile, json_text(parts.mapping, 2));
  if (measured != nullptr) {
    parts.result = result_document(analysis, facts);
    sink(kResultFile, result_text(parts.result, facts));
  }
  std::vector<StageLinks> links;
  for (const Stage& stage : program.stages) {
    links.push_back(stage_links(program, analysis.schedule.floor.topology, stage,
                                measured != nullptr ? &measured->busy_runs[links.size()] : nullptr));
    parts.plans.push_back(stage_plan_svg(analysis, links.size() - 1, links.back()));
  }
  if (const std::string plot = generation_svg(analysis); !plot.empty()) sink("tokens.svg", plot);
  sink("floor.svg", floor_plan_svg(program, parts.plans));
  parts.tables = data_tables(analysis, parts.result, links);
  for (const DataTable& table : parts.tables) sink("tables/" + table.name + ".csv", table_csv(table));
  sink(kReportFile, run_page(analysis, facts, std::move(parts)));
}

}  // namespace tilecast
