#include "report/text/traffic_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/html/plot.hpp"
#include "report/json/json.hpp"
#include "report/text/table.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// The load is the share of the time that it is busy.
struct LinkRate {
  Position from;
  Position to;
  double load;
};

std::vector<LinkRate> link_rates(const Topology& topology, const TrafficResult& result) {
  const MeshSize mesh = topology.mesh();
  std::vector<LinkRate> links;
  for (int32_t port = 0; port < mesh.routers() * kSides; ++port) {
    const Position from = mesh.position(port / kSides);
    const auto side = static_cast<Side>(port % kSides);
    if (topology.works({from, side}))
      links.push_back({from, mesh.across(from, side),
                       static_cast<double>(result.flits.out[port] * topology.link({from, side}).flit_cycles) /
                           static_cast<double>(result.cycles)});
  }
  return links;
}

std::string title_of(const TrafficReport& report) {
  const NocConfig& noc = report.arch.noc;
  const Topology& topology = report.topology;
  std::string shape = fmt::format("{}x{}", topology.mesh().width, topology.mesh().height);
  if (topology.has_dies()) shape += fmt::format(" in {} dies", topology.dies().routers());
  if (noc.tiles_per_router > 1) shape += fmt::format(", {} nodes on a router", noc.tiles_per_router);
  if (!topology.is_whole()) shape += ", with links missing";
  return fmt::format("{} on a mesh of {}, {} VCs of {} flits, packets of {}", report.traffic, shape, noc.vcs,
                     noc.vc_depth, noc.packet_flits);
}

/// The busiest link out of each router, laid out as the mesh is.
std::string load_map(MeshSize mesh, const std::vector<LinkRate>& links) {
  constexpr int32_t kWidestShown = 32;
  const MeshSize grid = mesh.grid();
  if (grid.width > kWidestShown || links.empty()) return "";
  std::vector<double> loads(grid.routers());
  for (const LinkRate& link : links) {
    double& most = loads[grid.index({link.from.x / mesh.span().x, link.from.y / mesh.span().y})];
    most = std::max(most, link.load);
  }
  std::string text = "\nload of the busiest link out of each router, in % (--json has every link)\n";
  for (int32_t router = 0; router < grid.routers(); ++router) {
    text += fmt::format("{:4.0f}{}", 100 * loads[router], (router + 1) % grid.width == 0 ? "\n" : "");
  }
  return text;
}

Json point_json(const Topology& topology, const TrafficResult& point) {
  Json json = {{"offered_rate", point.offered_rate},
               {"accepted_rate", point.accepted_rate},
               {"packet_latency", point.mean_latency},
               {"packet_latency_p50", point.median_latency},
               {"packet_latency_p99", point.p99_latency},
               {"packet_latency_max", point.max_latency},
               {"idle_latency", point.idle_latency},
               {"saturated", point.saturated()},
               {"packets", point.packets},
               {"undelivered", point.undelivered},
               {"flit_hops", point.flits.hops(topology.mesh())},
               {"cycles", point.cycles},
               {"links", Json::array()}};
  for (const LinkRate& link : link_rates(topology, point))
    json["links"].push_back(
        {{"link", {link.from.x, link.from.y, link.to.x, link.to.y}}, {"load", link.load}});
  return json;
}

}  // namespace

std::string traffic_text(const TrafficReport& report) {
  Table table({">offered", ">accepted", ">mean latency", ">median", ">99%", ">worst", "busiest link", ""});
  for (const TrafficResult& point : report.points) {
    const std::vector<LinkRate> links = link_rates(report.topology, point);
    const auto busiest = std::ranges::max_element(links, {}, &LinkRate::load);
    const std::string least = point.undelivered > 0 ? ">" : "";
    table.add({fmt::format("{:.4f}", point.offered_rate), fmt::format("{:.4f}", point.accepted_rate),
               fmt::format("{}{:.1f}", least, point.mean_latency), least + with_commas(point.median_latency),
               least + with_commas(point.p99_latency), least + with_commas(point.max_latency),
               links.empty() ? ""
                             : fmt::format("{} {} to {}", percent(busiest->load),
                                           position_text(busiest->from), position_text(busiest->to)),
               point.saturated() ? "saturated" : ""});
  }
  std::string text =
      title_of(report) + "\nrates are flits per node per cycle; latencies are cycles\n\n" + table.text();
  if (report.points.size() == 1)
    text += load_map(report.topology.mesh(), link_rates(report.topology, report.points[0]));
  if (std::ranges::any_of(report.points, &TrafficResult::saturated)) {
    text +=
        notes_text({"saturated: the mean latency is over 3 times an idle mesh's, or packets were still "
                    "queued when the run was ended"});
  }
  return text;
}

std::string traffic_json(const TrafficReport& report) {
  Json json = json_document();
  json.update({{"traffic", report.traffic},
               {"mesh", {{"width", report.topology.mesh().width}, {"height", report.topology.mesh().height}}},
               {"noc", arch_json(report.arch)["noc"]},
               {"chiplets", arch_json(report.arch)["chiplets"]},
               {"faults", arch_json(report.arch)["faults"]}});
  if (report.points.size() == 1) {
    json.update(point_json(report.topology, report.points[0]));
    return json_text(json, 2);
  }
  for (const TrafficResult& point : report.points)
    json["points"].push_back(point_json(report.topology, point));
  return json_text(json, 3);
}

std::string traffic_svg(const TrafficReport& report) {
  std::vector<TrafficResult> points = report.points;
  std::ranges::sort(points, {}, &TrafficResult::offered_rate);
  Plot plot{.title = title_of(report),
            .x_label = "offered load (flits per node per cycle)",
            .y_label = "latency (cycles)",
            .series = {{"mean"}, {"99th percentile"}}};
  for (const TrafficResult& point : points) {
    plot.series[0].points.emplace_back(point.offered_rate, point.mean_latency);
    plot.series[1].points.emplace_back(point.offered_rate, static_cast<double>(point.p99_latency));
    plot.top = std::max(plot.top, 6 * point.idle_latency);
  }
  return plot_svg(plot);
}

}  // namespace tilecast
