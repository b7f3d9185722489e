#include "arch/keys.hpp"

#include <algorithm>

#include "ir/error.hpp"
#include "ir/text.hpp"

namespace tilecast {
namespace {

using Words = std::vector<std::string>;

/// Reaches a field of one section of an Arch, const or not.
template <class Section, class T>
auto field(Section Arch::*section, T Section::*member) {
  return [=](auto& arch) -> auto& { return arch.*section.*member; };
}

/// Accepts 128, and also 128.0 and 1e3, as spreadsheets and JSON writers save them.
std::optional<int64_t> whole_within(const std::string& word, int64_t low, int64_t high) {
  const auto number = parse_real(word);
  if (!number || !(*number >= static_cast<double>(low) && *number <= static_cast<double>(high)))
    return std::nullopt;
  const auto rounded = static_cast<int64_t>(*number);
  return static_cast<double>(rounded) == *number ? std::optional(rounded) : std::nullopt;
}

template <class Field>
KeyAccess whole(Field at, int64_t low, int64_t high) {
  return {fmt::format("a whole number from {} to {}", low, high),
          [=](Arch& arch, const Words& words) {
            const auto number = whole_within(words[0], low, high);
            if (number) at(arch) = *number;
            return number.has_value();
          },
          [=](const Arch& arch) { return KeyValue(at(arch)); }};
}

template <class Field>
KeyAccess whole_or_auto(Field at, int64_t low, int64_t high) {
  return {fmt::format("auto, or a whole number from {} to {}", low, high),
          [=](Arch& arch, const Words& words) {
            at(arch) = whole_within(words[0], low, high);
            return at(arch) || lower_case(words[0]) == "auto";
          },
          [=](const Arch& arch) { return at(arch) ? KeyValue(*at(arch)) : KeyValue(std::string("auto")); }};
}

template <class Field>
KeyAccess real(Field at, double low, double high) {
  return {fmt::format("a number from {} to {}", low, high),
          [=](Arch& arch, const Words& words) {
            at(arch) = parse_real(words[0]).value_or(low - 1);
            return at(arch) >= low && at(arch) <= high;
          },
          [=](const Arch& arch) {
            const auto rounded = static_cast<int64_t>(at(arch));
            return static_cast<double>(rounded) == at(arch) ? KeyValue(rounded) : KeyValue(at(arch));
          }};
}

/// `names` are in the order of the enum.
template <class Field>
KeyAccess choice(Field at, const Words& names) {
  return {join(names, " or "),
          [=](Arch& arch, const Words& words) {
            const auto found = std::ranges::find(names, lower_case(words[0]));
            at(arch) = static_cast<std::remove_reference_t<decltype(at(arch))>>(found - names.begin());
            return found != names.end();
          },
          [=](const Arch& arch) { return KeyValue(names[static_cast<size_t>(at(arch))]); }};
}

template <class Field>
KeyAccess flag(Field at, bool may_be_true = true) {
  return {may_be_true ? "true or false" : "false",
          [=](Arch& arch, const Words& words) {
            const std::string word = lower_case(words[0]);
            at(arch) = word == "true" || word == "yes" || word == "on";
            return at(arch) ? may_be_true : word == "false" || word == "no" || word == "off";
          },
          [=](const Arch& arch) { return KeyValue(at(arch)); }};
}

KeyAccess chip_name() {
  return {"any text",
          [](Arch& arch, const Words& words) {
            arch.name = valid_utf8(words[0]);
            return true;
          },
          [](const Arch& arch) { return KeyValue(arch.name); }};
}

KeyAccess host_operators() {
  return {"a list of names",
          [](Arch& arch, const Words& words) {
            arch.mapping.host_operators.resize(words.size());
            std::ranges::transform(words, arch.mapping.host_operators.begin(), valid_utf8);
            return true;
          },
          [](const Arch& arch) { return KeyValue(arch.mapping.host_operators); }, true};
}

std::vector<Key> make_keys() {
  constexpr auto kMapping = KeyUse::kMapping;
  constexpr auto kSimulation = KeyUse::kSimulation;
  const auto mesh = [](auto member) { return field(&Arch::mesh, member); };
  const auto tile = [](auto member) { return field(&Arch::tile, member); };
  const auto noc = [](auto member) { return field(&Arch::noc, member); };
  const auto mapping = [](auto member) { return field(&Arch::mapping, member); };
  const auto clock = [](auto& arch) -> auto& { return arch.clock_mhz; };
  return {
      {"name", kSimulation, chip_name(), "What reports call the chip."},
      {"clock_mhz", kSimulation, real(clock, 1, 100000),
       "The one clock of tiles, mesh and host port, in MHz."},
      {"mesh.width", kMapping, whole_or_auto(mesh(&MeshConfig::width), 1, kMaxMeshSide), "Tiles in a row."},
      {"mesh.height", kMapping, whole_or_auto(mesh(&MeshConfig::height), 1, kMaxMeshSide),
       "Tiles in a column."},
      {"tile.crossbar.rows", kMapping, whole(tile(&TileConfig::rows), 1, 1 << 20),
       "Inputs of a crossbar, in weights."},
      {"tile.crossbar.cols", kMapping, whole(tile(&TileConfig::cols), 1, 1 << 20),
       "Outputs of a crossbar, in weights."},
      {"tile.mvm_cycles", kSimulation, whole(tile(&TileConfig::mvm_cycles), 1, 1000000),
       "Cycles for a crossbar to multiply one window."},
      {"tile.vector_lanes", kSimulation, whole(tile(&TileConfig::vector_lanes), 1, 1 << 20),
       "Elements that the vector unit handles in a cycle."},
      {"tile.buffer_kib", kMapping, whole_or_auto(tile(&TileConfig::buffer_kib), 1, 1 << 24),
       "KiB for all the buffers of one tile. `auto` takes what the mapping needs."},
      {"tile.requant", kSimulation, choice(tile(&TileConfig::requant), {"float", "fixed"}),
       "Multipliers as float32, or as a 31-bit mantissa and a shift."},
      {"noc.link_bits", kSimulation, whole(noc(&NocConfig::link_bits), 8, 65536), "Bits in a flit."},
      {"noc.vcs", kSimulation, whole(noc(&NocConfig::vcs), 1, 32), "Virtual channels on each link."},
      {"noc.vc_depth", kSimulation, whole(noc(&NocConfig::vc_depth), 1, 4096),
       "Flits that a virtual channel buffers. A model needs 2 or more."},
      {"noc.packet_flits", kSimulation, whole(noc(&NocConfig::packet_flits), 1, 4096),
       "Flits in the longest packet, header included. A model needs 2 or more."},
      {"noc.router_cycles", kSimulation, whole(noc(&NocConfig::router_cycles), 1, 1000),
       "Cycles that a header spends in an idle router."},
      {"noc.link_cycles", kSimulation, whole(noc(&NocConfig::link_cycles), 0, 1000),
       "Cycles to cross a link."},
      {"host.bytes_per_cycle", kSimulation,
       real(field(&Arch::host, &HostConfig::bytes_per_cycle), 0.001, 1000000),
       "Payload that the host port moves in a cycle, in each direction."},
      {"mapping.tiling", kMapping, choice(mapping(&MappingConfig::tiling), {"blocks"}),
       "How layers are cut into tiles."},
      {"mapping.slice_align", kMapping, flag(mapping(&MappingConfig::slice_align)),
       "Whether a tile takes only whole slices."},
      {"mapping.replicate", kMapping, flag(mapping(&MappingConfig::replicate), false),
       "Whether slow layers are copied to spare tiles."},
      {"mapping.placement", kMapping,
       choice(mapping(&MappingConfig::placement), {"snake", "zigzag", "anneal"}),
       "How tiles are given their places."},
      {"mapping.routing", kMapping, choice(mapping(&MappingConfig::routing), {"xy"}),
       "How flows are routed."},
      {"mapping.seed", kMapping, whole(mapping(&MappingConfig::seed), 0, 4294967295), "Seeds the annealer."},
      {"mapping.host_operators", kMapping, host_operators(),
       "Nodes, by name or by type, that must run on the host."},
  };
}

}  // namespace

const std::vector<Key>& arch_keys() {
  static const std::vector<Key> keys = make_keys();
  return keys;
}

const Key* find_key(std::string_view name) {
  const auto found = std::ranges::find(arch_keys(), name, &Key::name);
  return found == arch_keys().end() ? nullptr : &*found;
}

void set_key(Arch& arch, const Key& key, const Words& words) {
  require((key.access.is_list || words.size() == 1) && key.access.set(arch, words),
          "{} is '{}', but must be {}", key.name, join(words), key.access.takes);
}

Words key_words(const KeyValue& value) {
  return std::visit(Overloaded{[](const Words& words) { return words; },
                               [](const auto& one) { return Words{fmt::format("{}", one)}; }},
                    value);
}

std::string keys_table() {
  std::string table = "| key | default | takes | `sim` can change it | meaning |\n|---|---|---|---|---|\n";
  for (const Key& key : arch_keys()) {
    table += fmt::format("| `{}` | `{}` | {} | {} | {} |\n", key.name,
                         key.access.is_list ? "[]" : key_words(key.access.get(Arch()))[0], key.access.takes,
                         key.use == KeyUse::kSimulation ? "yes" : "no", key.help);
  }
  return table;
}

}  // namespace tilecast
