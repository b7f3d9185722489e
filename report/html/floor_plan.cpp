#include "report/html/floor_plan.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

#include "program/model/loads.hpp"
#include "report/escape.hpp"
#include "report/html/bare_floor.hpp"
#include "report/html/floor_grid.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

using namespace floor_grid;

constexpr int kCaption = 24;
/// The scale of the links stands below the mesh.
constexpr int kScaleWidth = 420;
constexpr int kScaleHeight = 44;

std::string link_stroke(double use) {
  const auto mixed = [use](int idle, int full) { return idle + static_cast<int>(use * (full - idle)); };
  return fmt::format("stroke='#{:02x}{:02x}{:02x}' stroke-width='{:.1f}'", mixed(0xa8, 0x60), mixed(0xa8, 0),
                     mixed(0xb0, 0x30), 1.2 + 11 * use);
}

std::string link_scale(const Program& program) {
  std::string svg = fmt::format("<g class='scale' text-anchor='start' transform='translate(8 {})'>",
                                extent(program.mesh.height));
  for (int quarter = 0; quarter <= 4; ++quarter)
    svg += fmt::format("<path d='M{} 10h22' {}/><text x='{}' y='14'>{}%</text>", 72 * quarter,
                       link_stroke(quarter / 4.0), 72 * quarter + 27, 25 * quarter);
  return svg +
         fmt::format("<text y='34'>of a link's time; on a die, 100% is {:.4g} GB/s of flits</text></g>\n",
                     static_cast<double>(program.arch.noc.link_bits) * program.arch.clock_mhz / 8000);
}

/// The tiles, links or ports that the bottleneck is.
std::vector<Attachment> places_of(const Culprit& culprit, const Analysis& analysis, size_t stage) {
  using enum Culprit::Part;
  const Floor& floor = analysis.schedule.floor;
  std::vector<Attachment> places;
  switch (culprit.part) {
    case kNone: break;
    case kHostWork: return floor.host_ports;
    case kWeightTransfer: return floor.weight_ports;
    case kWeightWrites:
      for (const auto& [at, banks] : analysis.schedule.loadings[stage].free_banks) places.push_back({at});
      break;
    case kMemory:
      for (const auto& [port, memory] : floor.memory_ports) {
        if (std::cmp_equal(memory, culprit.number)) places.push_back(port);
      }
      break;
    default: places.push_back(culprit.at);
  }
  return places;
}

/// If the stages take their time in turn, each shows its own busiest part.
std::string bottleneck_marks(const Analysis& analysis, size_t stage) {
  using enum Culprit::Part;
  if (analysis.measured == nullptr) return "";
  const Bottleneck* bottleneck = &analysis.measured->steady.bottleneck;
  const Culprit::Part part = bottleneck->culprit.part;
  if (!analysis.measured->stages.empty() &&
      (part == kCrossbar || part == kEngine || part == kVector || part == kLink || part == kHostPort))
    bottleneck = &analysis.measured->stages[stage].bottleneck;
  const MeshSize mesh = analysis.program.mesh;
  std::string svg;
  for (const Attachment at : places_of(bottleneck->culprit, analysis, stage)) {
    const Position tile = at.side == kLocal ? at.router : tile_at_side(mesh, at);
    const Position step = beside({}, at.side);
    const bool is_link = mesh.has_link(at.router, at.side);
    const int along = is_link ? kCell / 2 : kPortOffset;
    const int aside = is_link ? kLaneOffset : 0;
    svg += fmt::format(
        "<circle class='bottleneck' cx='{}' cy='{}' r='{}' fill='none' stroke='#e00000' "
        "stroke-width='4'><title>the bottleneck: {}</title></circle>\n",
        centre(tile.x) + step.x * along - step.y * aside, centre(tile.y) + step.y * along + step.x * aside,
        at.side == kLocal ? 30 : 15, markup_text(bottleneck->name));
  }
  return svg;
}

/// Each direction has its own line, on the right of its way. Width shows the load as well as colour does.
std::string link_lines(const Topology& topology, const StageLinks& links) {
  std::map<Attachment, double> busiest;
  for (const LinkLoad& load : links.links) {
    if (topology.works(load.at)) busiest[load.at] = std::max(busiest[load.at], links.use(load, topology));
  }
  std::string svg = "<g class='links'>";
  for (const auto& [at, use] : busiest) {
    const Position step = beside({}, at.side);
    const Position tile = tile_at_side(topology.mesh(), at);
    svg += fmt::format("<path d='M{} {}l{} {}' {}><title>{:.0f}% busy</title></path>",
                       centre(tile.x) + step.x * kTile / 2 - step.y * kLaneOffset,
                       centre(tile.y) + step.y * kTile / 2 + step.x * kLaneOffset, step.x * (kCell - kTile),
                       step.y * (kCell - kTile), link_stroke(use), 100 * use);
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

std::string tile_group(const Program& program, const std::vector<const Unit*>& units, double activity,
                       double watts) {
  std::set<int32_t> layers;
  double full = 0;
  for (const Unit* unit : units) {
    layers.insert(unit->key.layer.value);
    full += cell_share(*unit, program.arch.tile_of(unit->runs_on.type));
  }
  const Position at = units.front()->position;
  std::string svg = fmt::format(
      "<g class='tile' data-at='{},{}' data-fill='{:.3g}' data-activity='{:.3g}' data-power='{:.4g}' "
      "transform='translate({} {})'>",
      at.x, at.y, full, activity, watts, corner(at.x), corner(at.y));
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

std::string stage_plan_svg(const Analysis& analysis, size_t index, const StageLinks& links) {
  const Program& program = analysis.program;
  const Schedule& schedule = analysis.schedule;
  const Stage& stage = program.stages[index];
  std::string svg =
      fmt::format(
          "<svg viewBox='0 0 {0} {1}' width='{0}' height='{1}' font-family='sans-serif' font-size='12' "
          "text-anchor='middle'>\n",
          std::max(kScaleWidth, extent(program.mesh.width)), extent(program.mesh.height) + kScaleHeight) +
      bare_floor_svg(schedule) + link_lines(schedule.floor.topology, links);
  std::map<Position, std::vector<const Unit*>> tiles;
  for (const Unit& unit : stage.units) tiles[unit.position].push_back(&unit);
  const std::map<Position, UnitWork> loads = tile_loads(stage, program.arch);
  for (const auto& [at, units] : tiles)
    svg += tile_group(program, units,
                      std::min(1.0, static_cast<double>(loads.at(at).busy_cycles()) / links.cycles),
                      analysis.measured != nullptr ? analysis.costs.tile_w[program.mesh.index(at)] : 0);
  return svg + type_marks(program, schedule.floor) + bottleneck_marks(analysis, index) + link_scale(program) +
         "</svg>\n";
}

std::string floor_plan_svg(const Program& program, const std::vector<std::string>& plans) {
  constexpr int kLeastWidth = 520;
  const int64_t height = kCaption + extent(program.mesh.height) + kScaleHeight;
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}'>\n<rect "
      "width='100%' height='100%' fill='#fff'/>\n",
      std::max(kLeastWidth, extent(program.mesh.width)), height * std::max<int64_t>(1, std::ssize(plans)));
  for (int64_t stage = 0; stage < std::ssize(plans); ++stage) {
    svg += fmt::format(
        "<g transform='translate(0 {})'><text x='8' y='-9' font-family='sans-serif' font-size='12'>{}{}: "
        "tiles by layer, links by load, any bottleneck in a ring</text>\n{}</g>\n",
        kCaption + stage * height, markup_text(program.model_name),
        plans.size() > 1 ? fmt::format(", stage {}", stage) : "", plans[stage]);
  }
  return svg + "</svg>\n";
}

}  // namespace tilecast
