#include "arch/key_kinds.hpp"

#include <map>

namespace tilecast::keys {
namespace {

std::optional<int32_t> coordinate(std::string_view text) {
  const auto number = whole_within(std::string(trimmed(text)), 0, kMaxMeshSide - 1);
  return number ? std::optional(static_cast<int32_t>(*number)) : std::nullopt;
}

/// Each word is "name=value". No name is repeated.
template <class Field, class Parse, class Print>
KeyAccess by_name(Field at, const char* takes, Parse parse, Print print) {
  return {takes,
          [=](Arch& arch, const Words& words) {
            at(arch).clear();
            return std::ranges::all_of(words, [&](const std::string& word) {
              const size_t equals = word.rfind('=');
              const auto value = parse(word.substr(equals + 1));
              return equals != std::string::npos && value &&
                     at(arch).emplace(valid_utf8(word.substr(0, equals)), *value).second;
            });
          },
          [=](const Arch& arch) {
            Words words;
            for (const auto& [name, value] : at(arch)) words.push_back(name + "=" + print(value));
            return KeyValue(words);
          },
          KeyShape::kItems};
}

/// `cost` starts as the flat table's. A report writes what it worked out as both `value` and `auto`, so a
/// chip that is copied from one goes on following its keys, and a value that is then edited wins.
bool read_cost(Cost& cost, const Words& words) {
  constexpr double kMost = 1e12;
  if (words.size() == 1 && lower_case(words[0]) == "auto") return true;
  std::optional<std::string> source;
  std::map<std::string, double> numbers;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    const std::string name = equals == std::string::npos ? "value" : word.substr(0, equals);
    const std::string text = word.substr(equals + 1);
    if (name == "source" && !source) {
      source = valid_utf8(trimmed(text));
      continue;
    }
    const double number = parse_real(text).value_or(-1);
    const bool is_known = name == "value" || name == "times" || name == "auto";
    if (!is_known || !(number >= 0 && number <= kMost) || !numbers.emplace(name, number).second) return false;
  }
  if (numbers.contains("auto") && numbers.contains("value")) {
    numbers.erase(numbers["auto"] == numbers["value"] ? "value" : "times");
    numbers.erase("auto");
    if (numbers.empty()) return true;
  }
  if (numbers.size() != 1 || numbers.contains("auto")) return false;
  cost.source = source.value_or("").empty() ? std::string(kAssumption) : source.value_or("");
  cost.is_stated = numbers.contains("value");
  if (cost.is_stated) {
    cost.value = numbers["value"];
  } else {
    cost.times = numbers["times"];
  }
  return true;
}

}  // namespace

std::optional<Position> parse_position(const std::string& word) {
  const Words parts = split(word, ',');
  if (parts.size() != 2) return std::nullopt;
  const auto x = coordinate(parts[0]);
  const auto y = coordinate(parts[1]);
  return x && y ? std::optional(Position{*x, *y}) : std::nullopt;
}

std::string position_word(Position at) { return fmt::format("{},{}", at.x, at.y); }

std::optional<EdgePlace> parse_edge_place(const std::string& word) {
  for (const Side side : {kEast, kWest, kSouth, kNorth}) {
    if (!lower_case(word).starts_with(side_name(side))) continue;
    if (const auto along = coordinate(word.substr(side_name(side).size()))) return EdgePlace{side, *along};
  }
  return std::nullopt;
}

KeyAccess following(const KeyAccess& plain, bool StatedKeys::*flag) {
  const bool has_auto = plain.takes.starts_with("auto");
  return {.takes = has_auto ? plain.takes : "auto, or " + plain.takes,
          .set =
              [=](Arch& arch, const Words& words) {
                const bool is_stated = has_auto || lower_case(words[0]) != "auto";
                arch.tile.stated.*flag = is_stated;
                return plain.set(arch, is_stated ? words : key_words(plain.get(Arch())));
              },
          .get = plain.get,
          .is_set = [=](const Arch& arch) { return stated_keys(arch.tile).*flag; }};
}

KeyAccess cell_name() {
  const Words names = {"reram", "pcm", "sram", "auto"};
  return {"auto, reram, pcm or sram",
          [=](Arch& arch, const Words& words) {
            const auto found = std::ranges::find(names, lower_case(words[0]));
            arch.tile.array.cell.reset();
            if (found < names.end() - 1) arch.tile.array.cell = static_cast<Cell>(found - names.begin());
            return found != names.end();
          },
          [=](const Arch& arch) {
            return KeyValue(arch.tile.array.cell ? names[static_cast<size_t>(*arch.tile.array.cell)]
                                                 : names.back());
          }};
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
  return {.takes = "a list of names",
          .set =
              [](Arch& arch, const Words& words) {
                arch.mapping.host_operators.resize(words.size());
                std::ranges::transform(words, arch.mapping.host_operators.begin(), valid_utf8);
                return true;
              },
          .get = [](const Arch& arch) { return KeyValue(arch.mapping.host_operators); },
          .shape = KeyShape::kNames};
}

KeyAccess router_tiles() {
  const KeyAccess plain = whole(field(&Arch::noc, &NocConfig::tiles_per_router), 1, 4);
  return {"1, 2 or 4",
          [=](Arch& arch, const Words& words) {
            return plain.set(arch, words) && arch.noc.tiles_per_router != 3;
          },
          plain.get};
}

KeyAccess dead_links() {
  const auto parse = [](const std::string& word) -> std::optional<DeadLink> {
    const Words parts = split(word, ',');
    if (parts.size() != 4) return std::nullopt;
    const auto from = parse_position(parts[0] + "," + parts[1]);
    const auto to = parse_position(parts[2] + "," + parts[3]);
    return from && to ? std::optional(DeadLink{*from, *to}) : std::nullopt;
  };
  return list(field(&Arch::noc, &NocConfig::dead_links),
              "different pairs of places from 0 to 255, as in [[0, 0, 1, 0]]", 0, parse,
              [](const DeadLink& link) { return position_word(link.from) + "," + position_word(link.to); });
}

KeyAccess host_speed() {
  const KeyAccess number = real_or_auto(field(&Arch::host, &HostConfig::ops_per_cycle), 0.001, 1000000);
  return {"free, " + number.takes,
          [=](Arch& arch, const Words& words) {
            arch.host.ops_per_cycle = HostConfig::kFree;
            return lower_case(words[0]) == "free" || number.set(arch, words);
          },
          [=](const Arch& arch) {
            return arch.host.ops_per_cycle == HostConfig::kFree ? KeyValue(std::string("free"))
                                                                : number.get(arch);
          }};
}

KeyAccess chosen_types() {
  return by_name(
      field(&Arch::mapping, &MappingConfig::tile_type), "names of tile types, as in {depthwise: engine}",
      [](const std::string& word) { return std::optional(valid_utf8(word)); },
      [](const std::string& name) { return name; });
}

KeyAccess pinned_replicas() {
  return by_name(
      field(&Arch::mapping, &MappingConfig::replicas),
      "counts from 1 to 65536 by node name, as in {conv1: 4}",
      [](const std::string& word) { return whole_within(word, 1, kMaxMeshSide * kMaxMeshSide); },
      [](int64_t count) { return std::to_string(count); });
}

KeyAccess pinned_places() {
  return by_name(field(&Arch::mapping, &MappingConfig::places),
                 "places from 0 to 255 by tile key, as in {\"2,0,0,0\": [3, 4]}", parse_position,
                 position_word);
}

KeyAccess cost(size_t item) {
  return {.takes =
              "auto, a number from 0 to 1e12, {value: number, source: text} or {times: number, source: text}",
          .set =
              [=](Arch& arch, const Words& words) {
                return read_cost(arch.costs.items.at(item) = default_costs().items.at(item), words);
              },
          .get = [=](const Arch& arch) { return KeyValue(arch.costs.items.at(item)); },
          .shape = KeyShape::kItems,
          .is_set =
              [=](const Arch& arch) {
                return arch.costs.is_given(static_cast<Priced>(item)) || arch.costs.items.at(item).times;
              }};
}

}  // namespace tilecast::keys
