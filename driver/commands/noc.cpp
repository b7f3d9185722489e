#include <map>

#include "driver/commands.hpp"
#include "driver/commands/trace_csv.hpp"
#include "driver/files/earlier_files.hpp"
#include "driver/files/result_folder.hpp"
#include "driver/pipeline.hpp"
#include "report/text/traffic_report.hpp"
#include "sim/network/traffic.hpp"
#include "support/files.hpp"

namespace tilecast {
namespace {

/// The side of a mesh that is `auto`, with no model to size it.
constexpr int64_t kDefaultSide = 8;
constexpr int64_t kMaxTraceBytes = int64_t{1} << 30;

Pattern pattern_named(const std::string& name) {
  const std::map<std::string, Pattern> patterns = {
      {"uniform", Pattern::kUniform},     {"transpose", Pattern::kTranspose}, {"bitcomp", Pattern::kBitcomp},
      {"neighbour", Pattern::kNeighbour}, {"neighbor", Pattern::kNeighbour},  {"hotspot", Pattern::kHotspot},
      {"multicast", Pattern::kMulticast}};
  require(patterns.contains(name),
          "--pattern is '{}', but must be uniform, transpose, bitcomp, neighbour, hotspot or multicast; "
          "--trace FILE replays a CSV",
          name);
  return patterns.at(name);
}

}  // namespace

Printed noc_command(const Request& request, const NocRequest& noc) {
  const Arch arch = load_chip(request.arch, request.settings);
  const MeshSize mesh{static_cast<int32_t>(arch.mesh.width.value_or(kDefaultSide)),
                      static_cast<int32_t>(arch.mesh.height.value_or(kDefaultSide))};
  std::vector<std::filesystem::path> inputs = request_paths(request);
  inputs.push_back(noc.trace.value_or(""));
  std::optional<ResultFolder> folder;
  std::optional<ResultFolder> plot_folder;
  if (request.folder) folder.emplace(*request.folder, inputs);
  if (noc.plot) plot_folder.emplace(folder_of(*noc.plot), inputs).check(noc.plot->filename());

  TrafficReport report{arch,
                       {mesh, arch.noc, arch.chiplets, arch.faults},
                       noc.trace ? valid_utf8(noc.trace->filename().string()) : lower_case(noc.pattern)};
  std::vector<std::string> warnings;
  if (const auto& path = noc.trace) {
    report.points = {run_trace(report.topology, at_place(path->string(), [&] {
                                 return parse_trace(read_file(*path, kMaxTraceBytes), mesh, arch.noc,
                                                    warnings);
                               }))};
  } else {
    SyntheticTraffic traffic = noc.traffic;
    traffic.pattern = pattern_named(report.traffic);
    const std::vector<double> rates = noc.rates.empty() ? std::vector{traffic.rate} : noc.rates;
    for (const double rate : rates)
      require(rate > 0 && rate <= 1,
              "--rate is {}, but must be above 0 and at most 1 flit per node per cycle", rate);
    for (const double rate : rates) {
      traffic.rate = rate;
      report.points.push_back(run_traffic(report.topology, traffic));
      if (request.progress)
        request.progress("rates", static_cast<double>(report.points.size()), std::ssize(rates));
    }
  }
  if (folder) {
    folder->supersede(earlier_traffic_plot(folder->path()));
    folder->append("noc.json", traffic_json(report));
    if (report.points.size() > 1) folder->append("noc.svg", traffic_svg(report));
    folder->commit();
  }
  if (plot_folder && noc.plot) {
    plot_folder->append(noc.plot->filename(), traffic_svg(report));
    plot_folder->commit();
  }
  return {request.json ? traffic_json(report) : traffic_text(report), warnings};
}

}  // namespace tilecast
