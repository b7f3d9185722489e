#include "mapper/noc_mapper/contention.hpp"

#include <cmath>
#include <map>
#include <set>

#include "program/model/loads.hpp"
#include "program/model/margins.hpp"

namespace tilecast {
namespace {

/// Each wait adds to a frame's latency, so a unit's is at most this share of the pace.
constexpr double kLongestHold = 1.0 / 64;
/// A flow waits only if that saves this share of its flits.
constexpr double kLeastSaving = 0.05;

/// For a frame, if no packet holds parts of two pixels.
double loose_flits(const Flow& flow, const NocConfig& noc) {
  const int64_t most = noc.payload_bytes(is_multicast(flow.route));
  const int64_t rest = flow.pixel_bytes() % most;
  const int64_t pixel_flits =
      flow.pixel_bytes() / most * noc.flits_for(most) + (rest > 0 ? noc.flits_for(rest) : 0);
  return static_cast<double>(flow.pixels_per_frame() * pixel_flits);
}

/// For each flow, the cycles of the busiest link or port on its way, with its own flits or without them.
template <class Flits>
IdVector<FlowId, double> busiest_on_way(const Stage& stage, const Topology& topology, const Flits& flits_of,
                                        bool with_own) {
  const NocConfig& noc = topology.noc();
  std::map<std::tuple<int32_t, Attachment, bool>, double> cycles;
  const auto for_each_load = [&](const Flow& flow, const auto& visit) {
    const double flits = flits_of(flow);
    visit(cycles[{flow.mesh_number(noc), source_of(flow, stage), true}], flits);
    for_each_exit(flow.route, [&](Position router, Side side) {
      visit(cycles[{flow.mesh_number(noc), {router, side}, false}],
            flits * static_cast<double>(topology.link({router, side}).flit_cycles));
    });
  };
  for (const Flow& flow : stage.flows) for_each_load(flow, [](double& all, double own) { all += own; });
  IdVector<FlowId, double> busiest(stage.flows.size());
  for (const FlowId id : stage.flows.ids()) {
    for_each_load(stage.flows[id], [&](double all, double own) {
      busiest[id] = std::max(busiest[id], with_own ? all : all - own);
    });
  }
  return busiest;
}

}  // namespace

void fill_packets(Stage& stage, const Topology& topology, double pace, bool hurries) {
  const NocConfig& noc = topology.noc();
  const IdVector<FlowId, double> busiest = busiest_on_way(
      stage, topology, [&](const Flow& flow) { return loose_flits(flow, noc); }, true);
  for (const FlowId id : stage.flows.ids()) {
    Flow& flow = stage.flows[id];
    flow.gather_pixels = 1;
    flow.hold_cycles = 0;
    if ((hurries && flow.source) || busiest[id] <= kLoosePacketUse * pace ||
        link_cycles(flow.bytes_per_frame(), flow, noc) >= (1 - kLeastSaving) * loose_flits(flow, noc))
      continue;
    const double pixel_gap = pace / static_cast<double>(flow.pixels_per_frame());
    int64_t pixels = std::min(flow.pixels_per_frame(),
                              1 + ceil_div(noc.payload_bytes(is_multicast(flow.route)), flow.pixel_bytes()));
    if (flow.source) pixels = std::min(pixels, 1 + static_cast<int64_t>(kLongestHold * pace / pixel_gap));
    if (pixels < 2) continue;
    flow.gather_pixels = pixels;
    flow.hold_cycles =
        std::llround(std::ceil(pixel_gap * static_cast<double>(flow.source ? pixels - 1 : 2 * pixels)));
  }
}

std::vector<Position> pressed_routers(const Stage& stage, const Topology& topology, double pace,
                                      bool edge_only) {
  std::set<Position> routers;
  for (const LinkLoad& link : link_loads(stage, topology.noc())) {
    if (link.is_injection && link.mesh == 0 && link.flits > kLinkUse * pace &&
        !(edge_only && link.at.side == kLocal))
      routers.insert(topology.mesh().router_of(link.at.router));
  }
  return {routers.begin(), routers.end()};
}

IdVector<FlowId, double> rival_cycles(const Stage& stage, const Topology& topology) {
  return busiest_on_way(
      stage, topology,
      [&](const Flow& flow) { return link_cycles(flow.bytes_per_frame(), flow, topology.noc()); }, false);
}

}  // namespace tilecast
