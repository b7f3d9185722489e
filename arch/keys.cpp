#include "arch/keys.hpp"

#include <algorithm>

#include "arch/key_kinds.hpp"
#include "arch/named_keys.hpp"

namespace tilecast {
namespace {

using namespace keys;

constexpr KeyUse kTiling = {KeyUse::kMapping, KeyReader::kTiler};
constexpr KeyUse kPlaces = {KeyUse::kMapping, KeyReader::kPlanner};
/// They decide the columns of narrow weights, so `sim` takes them only for a program that has none.
constexpr KeyUse kCells = {KeyUse::kSimulation, KeyReader::kTiler};
/// Plans and buffers follow from these, but a program runs with any.
constexpr KeyUse kSpeed = {KeyUse::kSimulation, KeyReader::kPlanner};
constexpr KeyUse kResults = {KeyUse::kSimulation, KeyReader::kResults};

std::vector<Key> make_keys() {
  const auto mesh = [](auto member) { return field(&Arch::mesh, member); };
  const auto tile = [](auto member) { return field(&Arch::tile, member); };
  const auto noc = [](auto member) { return field(&Arch::noc, member); };
  const auto mapping = [](auto member) { return field(&Arch::mapping, member); };
  const auto clock = [](auto& arch) -> auto& { return arch.clock_mhz; };
  const auto host = [](auto member) { return field(&Arch::host, member); };
  const auto array = [](auto member) {
    return [=](auto& arch) -> auto& { return arch.tile.array.*member; };
  };
  const auto analog = [](auto member) {
    return [=](auto& arch) -> auto& { return arch.tile.analog.*member; };
  };
  const auto technology = [](auto member) { return field(&Arch::technology, member); };
  const auto chiplets = [](auto member) { return field(&Arch::chiplets, member); };
  const auto faults = [](auto member) { return field(&Arch::faults, member); };
  const auto cost_model = [](auto& arch) -> auto& { return arch.cost_model; };
  std::vector<Key> all = {
      {"name", kResults, chip_name(), "What reports call the chip."},
      {"clock_mhz", kSpeed, real(clock, 1, 100000), "The one clock of tiles, mesh and host port, in MHz."},
      {"cost_model", kSpeed, choice(cost_model, {"scaled", "flat"}),
       "Whether costs follow the design, or are the fixed table of release 0.1."},
      {"technology.node_nm", kResults, real(technology(&TechnologyConfig::node_nm), 1, 1000),
       "The process, in nm."},
      {"technology.volts", kResults, real_or_auto(technology(&TechnologyConfig::volts), 0.1, 5),
       "The supply. `auto` is the node's nominal one, or as much more as the clock needs."},
      {"mesh.width", kPlaces, whole_or_auto(mesh(&MeshConfig::width), 1, kMaxMeshSide), "Tiles in a row."},
      {"mesh.height", kPlaces, whole_or_auto(mesh(&MeshConfig::height), 1, kMaxMeshSide),
       "Tiles in a column."},
      {"tile.crossbar.rows", kTiling, whole(tile(&TileConfig::rows), 1, 1 << 20),
       "Inputs of a crossbar, in weights."},
      {"tile.crossbar.cols", kTiling, whole(tile(&TileConfig::cols), 1, 1 << 20),
       "Outputs of a crossbar, in 8-bit weights."},
      {"tile.compute", kSpeed, choice(tile(&TileConfig::compute), {"analog", "digital", "none"}),
       "Whether a crossbar's columns end in ADCs or in adder trees, or the tile has no crossbar."},
      {"tile.matrix_macs", kSpeed, whole(tile(&TileConfig::matrix_macs), 0, 1 << 20),
       "MACs that a digital matrix engine does in a cycle, on weights in the tile's buffers. 0 is no "
       "engine."},
      {"tile.weight_banks", kSpeed, whole(tile(&TileConfig::weight_banks), 1, 64),
       "Sets of weights that a crossbar holds. One is read while others are written, or wait for their "
       "stage."},
      {"tile.mvm_cycles", kSpeed,
       following(whole_or_auto(tile(&TileConfig::mvm_cycles), 1, 1000000), &StatedKeys::mvm_cycles),
       "Cycles for one read of 8-bit inputs. `auto` works them out from `tile.array` and the weights in use. "
       "Left out, it is `auto` if `adcs`, `adc_mhz` or `read_ns` is set."},
      {"tile.vector_lanes", kSpeed, whole(tile(&TileConfig::vector_lanes), 1, 1 << 20),
       "Elements that the vector unit handles in a cycle."},
      {"tile.buffer_kib", kTiling, whole_or_auto(tile(&TileConfig::buffer_kib), 1, 1 << 24),
       "KiB for all the buffers of one tile. `auto` takes what the mapping needs."},
      {"tile.requant", kResults, choice(tile(&TileConfig::requant), {"float", "fixed"}),
       "Multipliers as float32, or as a 31-bit mantissa and a shift."},
      {"tile.sum_bits", kTiling, whole(tile(&TileConfig::sum_bits), 8, 32),
       "Bits in a partial sum. One that overflows saturates, and is reported."},
      {"tile.write_cycles", kSpeed,
       following(whole(tile(&TileConfig::write_cycles), 0, 1000000000), &StatedKeys::write_cycles),
       "Cycles to program one row of a crossbar, between stages. `auto` is the cell's own time."},
      {"tile.array.cell", kSpeed, cell_name(),
       "What holds the weights. `auto` is reram; or sram, for adder trees or faster writes; or pcm, for "
       "drift."},
      {"tile.array.endurance", kResults, real_or_auto(array(&ArrayConfig::endurance), 1, 1e18),
       "Writes that a cell survives. `auto` is 3e7 for reram, 1e10 for pcm and 1e16 for sram."},
      {"tile.array.cell_bits", kCells, whole(array(&ArrayConfig::cell_bits), 1, 8),
       "Bits of a weight that one cell holds."},
      {"tile.array.sign_pairs", kCells, flag(array(&ArrayConfig::sign_pairs)),
       "Whether each cell has a twin for negative weights."},
      {"tile.array.dac_bits", kSpeed, whole(array(&ArrayConfig::dac_bits), 1, 8),
       "Bits of an input that are applied at once."},
      {"tile.array.subarray.rows", kSpeed, whole(array(&ArrayConfig::subarray_rows), 1, 1 << 20),
       "Rows of one of the arrays that make up a crossbar."},
      {"tile.array.subarray.cols", kSpeed, whole(array(&ArrayConfig::subarray_cols), 1, 1 << 20),
       "Its columns, in cells."},
      {"tile.array.active_rows", kSpeed, whole_or_auto(array(&ArrayConfig::active_rows), 1, 1 << 20),
       "Rows of a sub-array that are read at once. `auto` is all."},
      {"tile.array.adcs", kSpeed, whole_or_auto(array(&ArrayConfig::adcs), 1, 1 << 24),
       "ADCs of a crossbar. `auto` is as many as a fixed `mvm_cycles` needs, or else one for each "
       "sub-array."},
      {"tile.array.adc_mhz", kSpeed,
       following(real(array(&ArrayConfig::adc_mhz), 0.001, 1000000), &StatedKeys::adc_mhz),
       "Millions of conversions that one ADC does in a second. `auto` follows the read's time, from 1280."},
      {"tile.array.read_ns", kSpeed,
       following(real(array(&ArrayConfig::read_ns), 0, 1000000), &StatedKeys::read_ns),
       "Time for one read of a sub-array, in ns. `auto` follows a fixed `mvm_cycles`, or else is 10, or a "
       "cycle with adder trees."},
      {"tile.analog.enabled", kResults, flag_or_auto(analog(&AnalogConfig::enabled)),
       "Whether reads are simulated cell by cell. `auto`: if any error below is set."},
      {"tile.analog.adc_bits", kResults, whole_or_auto(analog(&AnalogConfig::adc_bits), 1, 32),
       "Bits of an ADC. `auto` is as many as lose nothing."},
      {"tile.analog.adc_range", kResults, real(analog(&AnalogConfig::adc_range), 0.001, 1),
       "The share of a column's greatest possible current at which an ADC clips."},
      {"tile.analog.program_noise", kResults, real(analog(&AnalogConfig::program_noise), 0, 1),
       "A cell's fixed error: a standard deviation, as a share of its range."},
      {"tile.analog.read_noise", kResults, real(analog(&AnalogConfig::read_noise), 0, 1),
       "The same, but new in each read."},
      {"tile.analog.stuck_off", kResults, real(analog(&AnalogConfig::stuck_off), 0, 0.5),
       "The share of cells that are stuck at their lowest level."},
      {"tile.analog.stuck_on", kResults, real(analog(&AnalogConfig::stuck_on), 0, 0.5),
       "The share that are stuck at their highest."},
      {"tile.analog.drift_seconds", kSpeed, real(analog(&AnalogConfig::drift_seconds), 0, 1000000000),
       "How long pcm cells have drifted since they were programmed."},
      {"tile.analog.wire_ohms", kResults, real(analog(&AnalogConfig::wire_ohms), 0, 1000),
       "The resistance of a row or a column, from one cell to the next."},
      {"tile.analog.cell_ohms", kResults, real(analog(&AnalogConfig::cell_ohms), 100, 1000000000),
       "The resistance of a cell at its highest level."},
      {"tile.analog.seed", kResults, whole(analog(&AnalogConfig::seed), 0, 4294967295),
       "Seeds the noise and the stuck cells."},
      {"noc.link_bits", kSpeed, whole(noc(&NocConfig::link_bits), 8, 65536), "Bits in a flit."},
      {"noc.vcs", kSpeed, whole(noc(&NocConfig::vcs), 1, 32), "Virtual channels on each link."},
      {"noc.vc_depth", kSpeed, whole(noc(&NocConfig::vc_depth), 1, 4096),
       "Flits that a virtual channel buffers. A model needs 2 or more."},
      {"noc.packet_flits", kSpeed, whole(noc(&NocConfig::packet_flits), 1, 4096),
       "Flits in the longest packet, header included. A model needs 2 or more."},
      {"noc.router_cycles", kSpeed, whole(noc(&NocConfig::router_cycles), 1, 1000),
       "Cycles that a header spends in an idle router."},
      {"noc.link_cycles", kSpeed, whole(noc(&NocConfig::link_cycles), 0, 1000), "Cycles to cross a link."},
      {"noc.merge_network", kTiling, choice(noc(&NocConfig::merge_network), {"shared", "separate"}),
       "Whether partial sums have a second mesh, like the first, to themselves."},
      {"noc.toggle_share", kResults, real(noc(&NocConfig::toggle_share), 0, 1),
       "The share of a link's wires that change from one flit to the next."},
      {"noc.tiles_per_router", kTiling, router_tiles(),
       "Two tiles of a row, or a square of four, can share a router."},
      {"noc.dead_links", kTiling, dead_links(), "Neighbouring tiles whose routers have no link, either way."},
      {"chiplets.width", kTiling, whole_or_auto(chiplets(&ChipletConfig::width), 1, kMaxMeshSide),
       "Tiles in a row of one die. `auto` is the whole mesh's."},
      {"chiplets.height", kTiling, whole_or_auto(chiplets(&ChipletConfig::height), 1, kMaxMeshSide),
       "Tiles in a column of one die. `auto` is the whole mesh's."},
      {"chiplets.links", kTiling, whole_or_auto(chiplets(&ChipletConfig::links), 1, kMaxMeshSide),
       "The most links between two dies. `auto` is one for each router on their edge."},
      {"chiplets.link_bits", kSpeed, whole(chiplets(&ChipletConfig::link_bits), 1, 65536),
       "Bits that a link between dies moves in a cycle, each way."},
      {"chiplets.link_cycles", kSpeed, whole(chiplets(&ChipletConfig::link_cycles), 0, 1000),
       "Cycles to cross such a link."},
      {"chiplets.vc_depth", kSpeed, whole_or_auto(chiplets(&ChipletConfig::vc_depth), 1, 4096),
       "Flits that a virtual channel buffers after such a link. `auto` covers a credit's round trip."},
      {"faults.tiles", kTiling, real(faults(&FaultConfig::tiles), 0, 1), "The chance that a tile is dead."},
      {"faults.links", kTiling, real(faults(&FaultConfig::links), 0, 1), "The chance that a link is dead."},
      {"faults.seed", kTiling, whole(faults(&FaultConfig::seed), 0, 4294967295), "Seeds those faults."},
      {"host.bytes_per_cycle", kSpeed, real(host(&HostConfig::bytes_per_cycle), 0.001, 1000000),
       "Payload that each host port moves in a cycle, in each direction."},
      {"host.latency_cycles", kSpeed, whole(host(&HostConfig::latency_cycles), 0, 1000000),
       "Cycles between the host and a port, each way."},
      {"host.ops_per_cycle", kSpeed, host_speed(),
       "Operations of the host's operators in a cycle. `free` gives them no time. `auto` is 16, or `free` "
       "with flat costs."},
      {"host.ports", kTiling, edge_list(host(&HostConfig::ports)),
       "The edge, and the row or column, of each host port."},
      {"mapping.tiling", kTiling, choice(mapping(&MappingConfig::tiling), {"blocks", "dense"}),
       "How layers are cut into tiles."},
      {"mapping.slice_align", kTiling, flag(mapping(&MappingConfig::slice_align)),
       "Whether a tile takes only whole slices."},
      {"mapping.replicate", kTiling, flag(mapping(&MappingConfig::replicate)),
       "Whether slow layers are copied to spare tiles and spare cells."},
      {"mapping.objective", kTiling, choice(mapping(&MappingConfig::objective), {"throughput", "latency"}),
       "What replication and the sharing of tiles aim at."},
      {"mapping.frames_per_second", kSpeed,
       real_or_auto(mapping(&MappingConfig::frames_per_second), 0.01, 1000000000),
       "A rate to keep, with the least power. `auto` is as fast as the chip can go."},
      {"mapping.power_w", kSpeed, real_or_auto(mapping(&MappingConfig::power_w), 0.000001, 1000000),
       "A cap on `power_w`, under which to go as fast as possible. `auto` is none."},
      {"mapping.replicas", kTiling, pinned_replicas(), "Layers that have just this many replicas."},
      {"mapping.places", kTiling, pinned_places(), "Tiles that must be at these places."},
      {"mapping.tile_type", kTiling, chosen_types(),
       "The type of tile for layers, by a node's name or type, or `depthwise`."},
      {"mapping.dead_tiles", kTiling, position_list(mapping(&MappingConfig::dead_tiles)),
       "Tiles that cannot be used. Their routers still work."},
      {"mapping.batch", kSpeed, whole(mapping(&MappingConfig::batch), 1, 4096),
       "Frames that pass through one stage before the next is programmed."},
      {"mapping.placement", kPlaces,
       choice(mapping(&MappingConfig::placement), {"snake", "zigzag", "anneal"}),
       "How tiles are given their places."},
      {"mapping.routing", kPlaces, choice(mapping(&MappingConfig::routing), {"xy", "balanced"}),
       "How flows are routed."},
      {"mapping.effort", kPlaces,
       choice(mapping(&MappingConfig::effort), {"basic", "quick", "normal", "high"}),
       "How hard the mapper tries. `quick` simulates no candidates, and `basic` also takes no notice of "
       "contention."},
      {"mapping.seed", kPlaces, whole(mapping(&MappingConfig::seed), 0, 4294967295), "Seeds the annealer."},
      {"mapping.host_operators", kTiling, host_operators(),
       "Nodes, by name or by type, that must run on the host."},
  };
  for (size_t item = 0; item < kPricedCount; ++item) {
    const CostEntry& entry = cost_entries().at(item);
    all.push_back({std::string(entry.key), kResults, cost(item), std::string(entry.help)});
  }
  return all;
}

}  // namespace

const std::vector<Key>& arch_keys() {
  static const std::vector<Key> keys = make_keys();
  return keys;
}

std::vector<const Key*> keys_of(const Arch& arch) {
  std::vector<const Key*> all;
  for (const Key& key : arch_keys()) all.push_back(&key);
  extend(all, named_keys_of(arch));
  return all;
}

const Key* find_key(std::string_view name) {
  const auto found = std::ranges::find(arch_keys(), name, &Key::name);
  return found == arch_keys().end() ? named_key(std::string(name)) : &*found;
}

void set_key(Arch& arch, const Key& key, const Words& words) {
  require((key.access.shape != KeyShape::kOne || words.size() == 1) && key.access.set(arch, words),
          "{} is '{}', but must be {}", key.name, join(words), key.access.takes);
  follow_tile(arch);
}

Words key_words(const KeyValue& value) {
  return std::visit(Overloaded{[](const Words& words) { return words; },
                               [](const Cost& cost) {
                                 return Words{fmt::format("{}={}", cost.times ? "times" : "value",
                                                          cost.times.value_or(cost.value)),
                                              "source=" + cost.source};
                               },
                               [](const auto& one) { return Words{fmt::format("{}", one)}; }},
                    value);
}

std::vector<const Key*> keys_set_in(const Arch& arch) {
  std::vector<const Key*> set = keys_of(arch);
  std::erase_if(set, [&](const Key* key) { return key->access.is_set && !key->access.is_set(arch); });
  return set;
}

Words arch_words(const Arch& arch, const std::function<bool(const Key&)>& wanted) {
  Words all;
  for (const Key* key : keys_set_in(arch)) {
    if (wanted && !wanted(*key)) continue;
    const Words words = key_words(key->access.get(arch));
    all.push_back(fmt::format("{} {}", key->name, words.size()));
    all.insert(all.end(), words.begin(), words.end());
  }
  return all;
}

std::string with_keys_of(const Arch& arch, int32_t type, std::string text) {
  const std::string plain = arch.type_key(0, "");
  const std::string own = arch.type_key(type, "");
  for (size_t at = 0; (at = text.find(plain, at)) != std::string::npos; at += plain.size()) {
    // A sentence may end in the word.
    if (std::isalpha(static_cast<unsigned char>(text[at + plain.size()])) == 0) continue;
    text.replace(at, plain.size(), own);
    at += own.size() - plain.size();
  }
  return text;
}

std::string keys_table() {
  std::string table = "| key | default | takes | `sim` can change it | meaning |\n|---|---|---|---|---|\n";
  std::string costs = "| cost | of what | in the flat table | its source there |\n|---|---|---|---|\n";
  std::vector<Key> all = arch_keys();
  extend(all, named_key_patterns());
  for (const Key& key : all) {
    const KeyValue value = key.access.get(Arch());
    if (const auto* cost = std::get_if<Cost>(&value)) {
      costs += fmt::format("| `{}` | {} | `{}` | {} |\n", key.name, key.help, cost->value, cost->source);
      continue;
    }
    // A key whose `auto` only unsets it has that as its default.
    Arch automatic;
    const bool is_auto =
        key.access.is_set && key.access.set(automatic, {"auto"}) && !key.access.is_set(automatic);
    const std::string words = is_auto ? "auto" : join(key_words(value));
    table += fmt::format("| `{}` | `{}` | {} | {} | {} |\n", key.name,
                         key.access.shape == KeyShape::kOne ? words : "[" + words + "]", key.access.takes,
                         key.use == KeyUse::kSimulation ? "yes" : "no", key.help);
  }
  return table + "\n" + costs;
}

}  // namespace tilecast
