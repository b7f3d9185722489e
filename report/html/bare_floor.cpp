#include "report/html/bare_floor.hpp"

#include <fmt/core.h>

#include "report/die_figures.hpp"
#include "report/escape.hpp"
#include "report/html/floor_grid.hpp"

namespace tilecast {
namespace {

using namespace floor_grid;

std::string port_mark(MeshSize mesh, Attachment port, char letter, std::string_view colour,
                      const std::string& title) {
  const Position step = beside({}, port.side);
  const Position tile = tile_at_side(mesh, port);
  const int x = centre(tile.x) + step.x * kPortOffset;
  const int y = centre(tile.y) + step.y * kPortOffset;
  return fmt::format(
      "<g><title>{}</title><rect x='{}' y='{}' width='16' height='16' rx='3' fill='{}'/><text "
      "x='{}' y='{}' fill='#fff'>{}</text></g>\n",
      markup_text(title), x - 8, y - 8, colour, x, y + 4, letter);
}

/// A box round each group of tiles of that size.
std::string boxes(MeshSize mesh, Position size, int margin, std::string_view attributes) {
  std::string svg = fmt::format("<g {}>", attributes);
  for (int32_t y = 0; y < mesh.height; y += size.y) {
    for (int32_t x = 0; x < mesh.width; x += size.x)
      svg +=
          fmt::format("<rect x='{}' y='{}' width='{}' height='{}' rx='4'/>", corner(x) - margin,
                      corner(y) - margin, (std::min(size.x, mesh.width - x) - 1) * kCell + kTile + 2 * margin,
                      (std::min(size.y, mesh.height - y) - 1) * kCell + kTile + 2 * margin);
  }
  return svg + "</g>\n";
}

std::string cross(int x, int y, int size, std::string_view attributes) {
  return fmt::format("<path d='M{0} {1}l{2} {2}m0 -{2}l-{2} {2}' {3}><title>dead</title></path>\n",
                     x - size / 2, y - size / 2, size, attributes);
}

}  // namespace

Position tile_at_side(MeshSize mesh, Attachment at) {
  return {std::min(mesh.width - 1, at.router.x + (at.side == kEast ? mesh.span().x - 1 : 0)),
          std::min(mesh.height - 1, at.router.y + (at.side == kSouth ? mesh.span().y - 1 : 0))};
}

std::string bare_floor_svg(const Schedule& schedule) {
  const Floor& floor = schedule.floor;
  const Topology& topology = floor.topology;
  const MeshSize mesh = floor.mesh;
  std::string svg;
  if (mesh.tiles_per_router > 1) svg += boxes(mesh, mesh.span(), 3, "class='routers' fill='#ebebeb'");
  if (topology.has_dies())
    svg += boxes(mesh, {topology.die().width, topology.die().height}, 7,
                 "class='dies' fill='none' stroke='#555' stroke-dasharray='5 3'");
  svg += fmt::format(
      "<pattern id='idle' x='{0}' y='{0}' width='{1}' height='{1}' patternUnits='userSpaceOnUse'><rect "
      "x='{2}' y='{2}' width='{3}' height='{3}' fill='none' stroke='#ccc'/></pattern>"
      "<rect x='{0}' y='{0}' width='{4}' height='{5}' fill='url(#idle)'/>\n<g fill='#666' font-size='10'>",
      kMargin, kCell, (kCell - kTile) / 2, kTile, mesh.width * kCell, mesh.height * kCell);
  for (int32_t x = 0; x < mesh.width; ++x) svg += fmt::format("<text x='{}' y='10'>{}</text>", centre(x), x);
  for (int32_t y = 0; y < mesh.height; ++y)
    svg += fmt::format("<text x='8' y='{}'>{}</text>", centre(y) + 3, y);
  svg += "</g>\n";
  for (const Position at : dead_tiles(floor))
    svg += cross(centre(at.x), centre(at.y), kTile, "stroke='#666'");
  const auto middle = [&](Attachment link) {
    const Position tile = tile_at_side(mesh, link);
    const Position step = beside({}, link.side);
    return Position{centre(tile.x) + step.x * kCell / 2, centre(tile.y) + step.y * kCell / 2};
  };
  for (const Attachment link : topology.built_die_links())
    svg += fmt::format("<circle class='die-link' cx='{}' cy='{}' r='3' fill='#555'/>", middle(link).x,
                       middle(link).y);
  for (const Attachment link : links_in_state(topology, LinkState::kDead))
    svg += cross(middle(link).x, middle(link).y, 12, "class='dead-link' stroke='#d55e00' stroke-width='3'");
  for (const Attachment port : floor.host_ports) svg += port_mark(mesh, port, 'H', "#222", "host port");
  for (const auto& [port, memory] : floor.memory_ports)
    svg += port_mark(mesh, port, 'M', "#007a59", "memory " + schedule.edge_name(port));
  return svg;
}

}  // namespace tilecast
