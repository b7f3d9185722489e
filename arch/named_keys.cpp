#include "arch/named_keys.hpp"

#include <mutex>

#include "arch/key_kinds.hpp"
#include "arch/memories.hpp"

namespace tilecast::keys {
namespace {

constexpr std::string_view kTypes = "tile_types";
constexpr std::string_view kMemories = "memories";

/// The entry of that name, which is added if need be. Entries are kept in order of name, so that their
/// numbers do not depend on a file's order.
template <class Entry>
Entry& entry_named(std::vector<Entry>& entries, const std::string& name) {
  const auto found = std::ranges::lower_bound(entries, name, {}, &Entry::name);
  if (found != entries.end() && found->name == name) return *found;
  constexpr size_t kMostEntries = 32;
  require(entries.size() < kMostEntries, "a chip has at most {} tile types, and as many memories",
          kMostEntries);
  return *entries.insert(found, {.name = name});
}

template <class Entry>
const Entry& entry_named(const std::vector<Entry>& entries, const std::string& name) {
  static const Entry absent;
  const auto found = std::ranges::find(entries, name, &Entry::name);
  return found == entries.end() ? absent : *found;
}

/// A key under `tile`, for one type. It works on a chip that has that type as its `tile`.
Key type_key(const std::string& name, const Key& plain) {
  const std::string own = plain.name.substr(plain.name.find('.') + 1);
  Key key = plain;
  key.name = fmt::format("{}.{}.{}", kTypes, name, own);
  key.access.set = [name, own, &plain](Arch& arch, const Words& words) {
    Arch alone;
    if (!plain.access.set(alone, words)) return false;
    entry_named(arch.tile_types, name).keys[own] = words;
    return true;
  };
  key.access.get = [name, &plain](const Arch& arch) {
    Arch alone;
    alone.tile = entry_named(arch.tile_types, name).tile;
    return !plain.access.is_set || plain.access.is_set(alone) ? plain.access.get(alone)
                                                              : KeyValue(std::string("auto"));
  };
  key.access.is_set = [name, own](const Arch& arch) {
    return entry_named(arch.tile_types, name).keys.contains(own);
  };
  return key;
}

std::vector<Key> counting_keys(const std::string& name) {
  const auto field = [name](auto member) {
    return [=](auto& arch) -> auto& { return entry_named(arch.tile_types, name).*member; };
  };
  // Either one replaces the other.
  const auto count = field(&TileType::count);
  const auto places = field(&TileType::places);
  KeyAccess by_count = whole(count, 0, kMaxMeshSide * kMaxMeshSide);
  by_count.set = [=, set = by_count.set](Arch& arch, const Words& words) {
    places(arch).clear();
    return set(arch, words);
  };
  by_count.is_set = [=](const Arch& arch) { return places(arch).empty(); };
  KeyAccess by_place = position_list(places);
  by_place.set = [=, set = by_place.set](Arch& arch, const Words& words) {
    count(arch) = std::ssize(words);
    return set(arch, words);
  };
  by_place.is_set = [=](const Arch& arch) { return !places(arch).empty(); };
  const std::string prefix = fmt::format("{}.{}.", kTypes, name);
  return {{prefix + "count",
           {},
           by_count,
           "How many of the mesh's tiles are of this type. They are spread evenly."},
          {prefix + "places", {}, by_place, "Where they are, in place of a count."}};
}

std::vector<Key> memory_keys(const std::string& name) {
  const auto field = [name](auto member) {
    return [=](auto& arch) -> auto& { return entry_named(arch.memories, name).*member; };
  };
  const auto kinds = [](auto at) {
    return choice(at, Words(kMemoryKindNames.begin(), kMemoryKindNames.end()));
  };
  const auto contents = [](auto at) {
    const auto parse = [](const std::string& word) {
      const auto* found = std::ranges::find(kContentsNames, lower_case(word));
      return found == kContentsNames.end()
                 ? std::nullopt
                 : std::optional(static_cast<Contents>(found - kContentsNames.begin()));
    };
    return list(at, "a list of weights, spills and cache", 0, parse,
                [](Contents held) { return std::string(kContentsNames.at(static_cast<size_t>(held))); });
  };
  constexpr KeyUse kTiming = {KeyUse::kSimulation, KeyReader::kPlanner};
  constexpr KeyUse kCost = {KeyUse::kSimulation, KeyReader::kResults};
  const std::string prefix = fmt::format("{}.{}.", kMemories, name);
  return {
      {prefix + "kind",
       {},
       or_auto(field(&MemoryConfig::kind), kinds),
       "It must be given, and decides what `auto` is in the keys below."},
      {prefix + "gb_per_s", kTiming, real_or_auto(field(&MemoryConfig::gb_per_s), 0.001, 1000000),
       "Its rate, for reads and writes through all its ports together."},
      {prefix + "latency_ns", kTiming, real_or_auto(field(&MemoryConfig::latency_ns), 0, 1000000),
       "From a read until its bytes are at a port."},
      {prefix + "mib", kTiming, real_or_auto(field(&MemoryConfig::mib), 0.0001, 1 << 24), "Its capacity."},
      {prefix + "holds",
       {},
       or_auto(field(&MemoryConfig::holds), contents),
       "`auto` is spills for an SRAM, and weights and cache for a DRAM."},
      {prefix + "ports",
       {},
       or_auto(field(&MemoryConfig::ports), [](auto at) { return edge_list(at); }),
       "`auto` is the first free place in the north for an SRAM, and in the south for a DRAM."},
      {prefix + "byte_pj", kCost, real_or_auto(field(&MemoryConfig::byte_pj), 0, 1000000),
       "The energy to read or write a byte."},
      {prefix + "area_mm2", kCost, real_or_auto(field(&MemoryConfig::area_mm2), 0, 1000000),
       "What it takes of the die."},
  };
}

std::vector<Key> make_entry_keys(const std::string& section, const std::string& name) {
  if (section == kMemories) return memory_keys(name);
  std::vector<Key> all = counting_keys(name);
  for (const Key& plain : arch_keys()) {
    if (plain.name.starts_with("tile.")) all.push_back(type_key(name, plain));
  }
  return all;
}

bool is_section_name(const std::string& name) { return name == kTypes || name == kMemories; }

/// They last as long as the process does, like the others.
const std::vector<Key>& entry_keys(const std::string& path) {
  static const std::vector<Key> none;
  const Words parts = split(path, '.');
  if (parts.size() < 2 || !is_section_name(parts[0])) return none;
  const std::string& name = parts[1];
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
  };
  constexpr size_t kLongestName = 64;
  require(!name.empty() && name.size() <= kLongestName && std::ranges::all_of(name, is_plain),
          "{}: '{}' cannot be a name; use up to {} letters from a to z, digits, '_' and '-'", parts[0],
          valid_utf8(name), kLongestName);
  require(name != "tile" && name != "host",
          "{}: '{}' is the name of another part of the chip; choose another", parts[0], name);
  static std::mutex mutex;
  static std::map<Words, std::vector<Key>> made;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = made.try_emplace({parts[0], name});
  if (is_new) entry->second = make_entry_keys(parts[0], name);
  return entry->second;
}

}  // namespace

bool is_named_section(const std::string& path) {
  return is_section_name(path) || std::ranges::any_of(entry_keys(path), [&](const Key& key) {
           return key.name.starts_with(path + ".");
         });
}

const Key* named_key(const std::string& name) {
  const std::vector<Key>& all = entry_keys(name);
  const auto found = std::ranges::find(all, name, &Key::name);
  return found == all.end() ? nullptr : &*found;
}

std::vector<const Key*> named_keys_of(const Arch& arch) {
  std::vector<const Key*> all;
  for (const TileType& type : arch.tile_types) {
    for (const Key& key : entry_keys(fmt::format("{}.{}", kTypes, type.name))) {
      if (key.access.is_set(arch)) all.push_back(&key);
    }
  }
  for (const MemoryConfig& memory : arch.memories) {
    for (const Key& key : entry_keys(fmt::format("{}.{}", kMemories, memory.name))) all.push_back(&key);
  }
  return all;
}

std::vector<std::string> named_keys_beside(const std::string& path) {
  Words names;
  for (const Key& key : entry_keys(path)) names.push_back(key.name);
  return names;
}

std::vector<Key> named_key_patterns() {
  std::vector<Key> all = counting_keys("NAME");
  extend(all, memory_keys("NAME"));
  return all;
}

void follow_tile(Arch& arch) {
  for (TileType& type : arch.tile_types) {
    Arch alone;
    const auto apply = [&](const TileConfig& from) {
      alone.tile = from;
      for (const auto& [name, words] : type.keys) find_key("tile." + name)->access.set(alone, words);
    };
    apply(arch.tile);
    // The errors and the cells of analog tiles say nothing of those that have no ADCs.
    if (alone.tile.compute != Compute::kAnalog && arch.tile.compute == Compute::kAnalog) {
      TileConfig exact = arch.tile;
      exact.analog = {};
      exact.array.cell.reset();
      apply(exact);
    }
    type.tile = alone.tile;
  }
}

}  // namespace tilecast::keys
