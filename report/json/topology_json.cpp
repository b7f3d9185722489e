#include "report/json/topology_json.hpp"

#include "report/die_figures.hpp"

namespace tilecast {

Json link_json(MeshSize mesh, Attachment link) {
  const Position to = mesh.across(link.router, link.side);
  return {link.router.x, link.router.y, to.x, to.y};
}

Json topology_json(const Floor& floor) {
  const Topology& topology = floor.topology;
  const auto links_json = [&](const std::vector<Attachment>& links) {
    Json list = Json::array();
    for (const Attachment link : links) list.push_back(link_json(floor.mesh, link));
    return list;
  };
  Json json = {{"tiles_per_router", floor.mesh.tiles_per_router},
               {"die", {{"width", topology.die().width}, {"height", topology.die().height}}},
               {"die_links", links_json(topology.built_die_links())},
               {"dead_links", links_json(links_in_state(topology, LinkState::kDead))},
               {"dead_tiles", Json::array()}};
  for (const Position at : dead_tiles(floor)) json["dead_tiles"].push_back({at.x, at.y});
  return json;
}

Json dies_json(const Analysis& analysis) {
  Json list = Json::array();
  for (const DieFigures& die : die_figures(analysis))
    list.push_back({{"x", die.at.x},
                    {"y", die.at.y},
                    {"tiles", die.tiles},
                    {"tiles_used", die.tiles_used},
                    {"area_mm2", die.area_mm2},
                    {"power_w", die.power_w ? Json(*die.power_w) : Json()}});
  return list;
}

}  // namespace tilecast
