#include "mapper/noc_mapper/placement.hpp"

namespace tilecast {

std::vector<Net> nets_of(const Stage& stage) {
  const auto host = static_cast<int32_t>(stage.units.size());
  IdVector<FlowId, Net> nets;
  for (const Flow& flow : stage.flows)
    nets.push_back({{flow.source ? flow.source->value : host}, flow.bytes_per_frame()});
  std::vector<Net> result;
  for (const UnitId id : stage.units.ids()) {
    Net merge{{id.value}, 0, true};
    for (const Port& port : stage.units[id].ports) {
      for (const Inlet& inlet : port.inlets) {
        Net& net = nets[inlet.flow];
        if (port.role == PortRole::kSums) merge.bytes = net.bytes;
        port.role == PortRole::kSums ? merge.pins.push_back(net.pins[0]) : net.pins.push_back(id.value);
      }
    }
    result.push_back(std::move(merge));
  }
  for (const HostOutput& output : stage.outputs) {
    for (const Inlet& inlet : output.port.inlets) nets[inlet.flow].pins.push_back(host);
  }
  result.insert(result.end(), nets.begin(), nets.end());
  std::erase_if(result, [](const Net& net) { return net.pins.size() < 2; });
  return result;
}

IdVector<UnitId, Position> place_units(const Stage& stage, MeshSize mesh, Position host,
                                       const MappingConfig& config) {
  IdVector<UnitId, Position> places;
  for (const UnitId id : stage.units.ids()) {
    Position& at = places.emplace_back(mesh.position(id.value));
    if (config.placement != Placement::kZigzag && at.y % 2 == 1) at.x = mesh.width - 1 - at.x;
  }
  if (config.placement != Placement::kAnneal || places.empty()) return places;
  places.push_back(host);
  anneal(places, nets_of(stage), mesh, config.seed);
  places.pop_back();
  return places;
}

}  // namespace tilecast
