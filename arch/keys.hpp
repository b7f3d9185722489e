// The one table of YAML keys. The loader, --set, the errors, result.json and the manual all come from it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "arch/arch.hpp"

namespace tilecast {

using KeyValue = std::variant<bool, int64_t, double, std::string, std::vector<std::string>, Cost>;

/// The steps that read keys, in their order.
enum class KeyReader : uint8_t {
  /// Cuts layers, and builds a plan's units.
  kTiler,
  /// Chooses plans, places, routes and buffers.
  kPlanner,
  /// Values, costs and reports, none of which changes a cycle.
  kResults,
};

struct KeyUse {
  /// Whether a program that is already mapped can be simulated with another value of the key.
  enum Binding : uint8_t { kMapping, kSimulation };

  constexpr KeyUse(Binding bound = kMapping, KeyReader reader = KeyReader::kTiler)
      : binding(bound), first_reader(reader) {}
  /// So that a use compares with kMapping and kSimulation.
  constexpr operator Binding() const { return binding; }

  Binding binding;
  /// What earlier steps have made holds for any value of the key.
  KeyReader first_reader;
};

enum class KeyShape : uint8_t {
  kOne,
  /// A list, or text with commas.
  kNames,
  /// One item, a list of them, or a section whose entries become "name=item". An item that is a list becomes
  /// "1,2".
  kItems,
};

struct KeyAccess {
  /// What it takes, as in "a whole number from 1 to 32".
  std::string takes;
  /// Given one word, or as many as its shape allows. False if they are not what it takes.
  std::function<bool(Arch&, const std::vector<std::string>&)> set;
  std::function<KeyValue(const Arch&)> get;
  KeyShape shape = KeyShape::kOne;
  /// Empty unless the key follows others while it is not set. `get` then gives only its default.
  std::function<bool(const Arch&)> is_set;
};

struct Key {
  std::string name;
  KeyUse use;
  KeyAccess access;
  std::string help;
};

/// Those that every chip has.
const std::vector<Key>& arch_keys();
/// Those, and the keys of this chip's tile types and memories. A type has only the keys that it sets.
std::vector<const Key*> keys_of(const Arch& arch);
/// Null if there is none. Setting a key of a tile type or a memory adds that to the chip.
const Key* find_key(std::string_view name);
/// The keys that `set_key` must be given to make this chip from the default one.
std::vector<const Key*> keys_set_in(const Arch& arch);
/// The name and the words of each of those that is `wanted`, end to end.
std::vector<std::string> arch_words(const Arch& arch, const std::function<bool(const Key&)>& wanted = {});
/// Refuses a value that the key does not take.
void set_key(Arch& arch, const Key& key, const std::vector<std::string>& words);
/// The words that `set_key` turns back into this value.
std::vector<std::string> key_words(const KeyValue& value);

/// `text`, with each key under `tile` that it names replaced by that of a tile type.
std::string with_keys_of(const Arch& arch, int32_t type, std::string text);

/// The manual's tables of keys and of costs, in Markdown.
std::string keys_table();

}  // namespace tilecast
