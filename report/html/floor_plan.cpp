#include "report/html/floor_plan.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

#include "program/model/loads.hpp"
#include "report/escape.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// A cell has its tile in the middle. page/floor.js draws routes on the same grid.
constexpr int kCell = 60;
constexpr int kTile = 38;
constexpr int kMargin = 34;
constexpr int kCaption = 24;
/// Tints of the colours of Okabe and Ito, which stay apart with colour blindness. Tiles also show their
/// layer's number.
constexpr std::array<std::string_view, 7> kLayerColours = {"#f0c566", "#9ad2f2", "#66c5ab", "#f6ef8e",
                                                           "#7fb0d4", "#e69e66", "#e0afca"};

int centre(int32_t at) { return kMargin + at * kCell + kCell / 2; }
int extent(int32_t cells) { return 2 * kMargin + cells * kCell; }
int corner(int32_t at) { return centre(at) - kTile / 2; }

std::string port_mark(Attachment port, char letter, std::string_view colour, const std::string& title) {
  const Position step = beside({}, port.side);
  const int x = centre(port.router.x) + step.x * 40;
  const int y = centre(port.router.y) + step.y * 40;
  return fmt::format(
      "<g><title>{}</title><rect x='{}' y='{}' width='16' height='16' rx='3' fill='{}'/><text "
      "x='{}' y='{}' fill='#fff'>{}</text></g>\n",
      markup_text(title), x - 8, y - 8, colour, x, y + 4, letter);
}

std::string empty_tiles(const Program& program, const Schedule& schedule) {
  const MeshSize mesh = program.mesh;
  std::string svg = fmt::format(
      "<pattern id='idle' x='{0}' y='{0}' width='{1}' height='{1}' patternUnits='userSpaceOnUse'><rect "
      "x='{2}' y='{2}' width='{3}' height='{3}' fill='none' stroke='#ccc'/></pattern>"
      "<rect x='{0}' y='{0}' width='{4}' height='{5}' fill='url(#idle)'/>\n<g fill='#666' font-size='10'>",
      kMargin, kCell, (kCell - kTile) / 2, kTile, mesh.width * kCell, mesh.height * kCell);
  for (int32_t x = 0; x < mesh.width; ++x) svg += fmt::format("<text x='{}' y='10'>{}</text>", centre(x), x);
  for (int32_t y = 0; y < mesh.height; ++y)
    svg += fmt::format("<text x='8' y='{}'>{}</text>", centre(y) + 3, y);
  svg += "</g>\n";
  for (const Position at : program.arch.mapping.dead_tiles)
    svg +=
        fmt::format("<path d='M{0} {1}l{2} {2}m0 -{2}l-{2} {2}' stroke='#666'><title>dead</title></path>\n",
                    corner(at.x), corner(at.y), kTile);
  for (const Attachment port : program.host_ports) svg += port_mark(port, 'H', "#222", "host port");
  for (const auto& [port, memory] : schedule.floor.memory_ports)
    svg += port_mark(port, 'M', "#007a59", "memory " + schedule.edge_name(port));
  return svg;
}

/// Each direction has its own line, on the right of its way. Width shows the load as well as colour does.
std::string link_lines(const Program& program, const StageLinks& links) {
  std::map<Attachment, double> busiest;
  for (const LinkLoad& load : links.links) {
    if (program.mesh.has_link(load.at.router, load.at.side))
      busiest[load.at] = std::max(busiest[load.at], std::min(1.0, load.flits / links.cycles));
  }
  std::string svg = "<g class='links'>";
  for (const auto& [at, use] : busiest) {
    const Position step = beside({}, at.side);
    const auto mixed = [use = use](int idle, int full) {
      return idle + static_cast<int>(use * (full - idle));
    };
    svg += fmt::format(
        "<path d='M{} {}l{} {}' stroke='#{:02x}{:02x}{:02x}' stroke-width='{:.1f}'><title>{:.0f}% "
        "busy</title></path>",
        centre(at.router.x) + step.x * kTile / 2 - step.y * 7,
        centre(at.router.y) + step.y * kTile / 2 + step.x * 7, step.x * (kCell - kTile),
        step.y * (kCell - kTile), mixed(0xa8, 0x60), mixed(0xa8, 0), mixed(0xb0, 0x30), 1.2 + 11 * use,
        100 * use);
  }
  return svg + "</g>\n";
}

/// A tile of a named type has a heavy frame, and the start of that name.
std::string type_marks(const Program& program, const Floor& floor) {
  std::string svg = "<g class='types' font-size='9' pointer-events='none'>";
  for (int32_t place = 0; place < program.mesh.routers(); ++place) {
    if (floor.types[place] == 0) continue;
    const Position at = program.mesh.position(place);
    svg += fmt::format(
        "<rect x='{0}' y='{1}' width='{2}' height='{2}' fill='none' stroke='#222' stroke-width='2'/><text "
        "x='{3}' y='{4}'>{5}</text>",
        corner(at.x), corner(at.y), kTile, centre(at.x), corner(at.y) + kTile - 4,
        markup_text(program.arch.type_name(floor.types[place]).substr(0, 6)));
  }
  return svg + "</g>\n";
}

std::string tile_group(const Program& program, const std::vector<const Unit*>& units, double activity) {
  std::set<int32_t> layers;
  double full = 0;
  for (const Unit* unit : units) {
    layers.insert(unit->key.layer.value);
    full += cell_share(*unit, program.arch.tile_of(unit->runs_on.type));
  }
  const Position at = units.front()->position;
  std::string svg = fmt::format(
      "<g class='tile' data-at='{},{}' data-fill='{:.3g}' data-activity='{:.3g}' transform='translate({} "
      "{})'>",
      at.x, at.y, full, activity, corner(at.x), corner(at.y));
  const double stripe = kTile / static_cast<double>(layers.size());
  std::vector<std::string> names;
  for (const int32_t layer : layers) {
    svg += fmt::format("<rect x='{:.4g}' width='{:.4g}' height='{}' fill='{}'/>",
                       static_cast<double>(names.size()) * stripe, stripe, kTile,
                       kLayerColours.at(layer % kLayerColours.size()));
    names.push_back(fmt::format("{} {}", layer, program.layers[LayerId(layer)].operators.front().name));
  }
  return svg + fmt::format("<text x='{}' y='{}'>{}{}</text><title>{}</title></g>\n", kTile / 2, kTile / 2 + 4,
                           *layers.begin(), layers.size() > 1 ? "+" : "", markup_text(join(names, "\n")));
}

}  // namespace

std::string stage_plan_svg(const Program& program, const Schedule& schedule, const Stage& stage,
                           const StageLinks& links) {
  std::string svg = fmt::format(
                        "<svg viewBox='0 0 {0} {1}' width='{0}' height='{1}' font-family='sans-serif' "
                        "font-size='12' text-anchor='middle'>\n",
                        extent(program.mesh.width), extent(program.mesh.height)) +
                    empty_tiles(program, schedule) + link_lines(program, links);
  std::map<Position, std::vector<const Unit*>> tiles;
  for (const Unit& unit : stage.units) tiles[unit.position].push_back(&unit);
  const std::map<Position, UnitWork> loads = tile_loads(stage, program.arch);
  for (const auto& [at, units] : tiles)
    svg += tile_group(program, units,
                      std::min(1.0, static_cast<double>(loads.at(at).busy_cycles()) / links.cycles));
  return svg + type_marks(program, schedule.floor) + "</svg>\n";
}

std::string floor_plan_svg(const Program& program, const std::vector<std::string>& plans) {
  constexpr int kLeastWidth = 520;
  const int64_t height = kCaption + extent(program.mesh.height);
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}'>\n<rect "
      "width='100%' height='100%' fill='#fff'/>\n",
      std::max(kLeastWidth, extent(program.mesh.width)), height * std::max<int64_t>(1, std::ssize(plans)));
  for (int64_t stage = 0; stage < std::ssize(plans); ++stage) {
    svg += fmt::format(
        "<g transform='translate(0 {})'><text x='8' y='-9' font-family='sans-serif' font-size='12'>{}{}: "
        "tiles by layer, links by load</text>\n{}</g>\n",
        kCaption + stage * height, markup_text(program.model_name),
        plans.size() > 1 ? fmt::format(", stage {}", stage) : "", plans[stage]);
  }
  return svg + "</svg>\n";
}

}  // namespace tilecast
