// The kinds of value that keys take: how each is read from words, and given back.
#pragma once

#include <algorithm>
#include <set>

#include "arch/following.hpp"
#include "arch/keys.hpp"
#include "arch/topology/floor.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast::keys {

using Words = std::vector<std::string>;

/// Reaches a field of one section of an Arch, const or not.
template <class Section, class T>
auto field(Section Arch::*section, T Section::*member) {
  return [=](auto& arch) -> auto& { return arch.*section.*member; };
}

/// Accepts 128, and also 128.0 and 1e3, as spreadsheets and JSON writers save them.
inline std::optional<int64_t> whole_within(const std::string& word, int64_t low, int64_t high) {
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

/// For a field that is absent while it is `auto`. `kind` makes the access to its value.
template <class Field, class Kind>
KeyAccess or_auto(Field at, Kind kind) {
  const KeyAccess plain = kind([=](auto& arch) -> auto& { return *at(arch); });
  return {"auto, or " + plain.takes,
          [=](Arch& arch, const Words& words) {
            at(arch).reset();
            if (words.size() == 1 && lower_case(words[0]) == "auto") return true;
            at(arch).emplace();
            return plain.set(arch, words);
          },
          [=](const Arch& arch) { return at(arch) ? plain.get(arch) : KeyValue(std::string("auto")); },
          plain.shape};
}

template <class Field>
KeyAccess real_or_auto(Field at, double low, double high) {
  return or_auto(at, [=](auto value) { return real(value, low, high); });
}

/// `plain`, for a key that follows others until it is set. Unless it has an `auto` of its own, that unsets
/// it.
KeyAccess following(const KeyAccess& plain, bool StatedKeys::*flag);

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
KeyAccess flag_or_auto(Field at) {
  return {"auto, true or false",
          [=](Arch& arch, const Words& words) {
            return (at(arch) = parse_flag(words[0])) || lower_case(words[0]) == "auto";
          },
          [=](const Arch& arch) { return at(arch) ? KeyValue(*at(arch)) : KeyValue(std::string("auto")); }};
}

template <class Field>
KeyAccess flag(Field at) {
  return {"true or false",
          [=](Arch& arch, const Words& words) {
            at(arch) = parse_flag(words[0]).value_or(false);
            return parse_flag(words[0]).has_value();
          },
          [=](const Arch& arch) { return KeyValue(at(arch)); }};
}

/// A list in which no item is repeated.
template <class Field, class Parse, class Print>
KeyAccess list(Field at, const char* takes, size_t least, Parse parse, Print print) {
  return {takes,
          [=](Arch& arch, const Words& words) {
            at(arch).clear();
            std::set<std::string> seen;
            for (const std::string& word : words) {
              const auto item = parse(word);
              if (!item || !seen.insert(print(*item)).second) return false;
              at(arch).push_back(*item);
            }
            return words.size() >= least;
          },
          [=](const Arch& arch) {
            Words words;
            for (const auto& item : at(arch)) words.push_back(print(item));
            return KeyValue(words);
          },
          KeyShape::kItems};
}

std::optional<Position> parse_position(const std::string& word);
std::string position_word(Position at);
std::optional<EdgePlace> parse_edge_place(const std::string& word);

template <class Field>
KeyAccess position_list(Field at) {
  return list(at, "different places from 0 to 255, as in [[1, 2], [3, 0]]", 0, parse_position, position_word);
}

template <class Field>
KeyAccess edge_list(Field at) {
  return list(at, "different places from 0 to 255 on the edge, as in [west 0, south 3]", 1, parse_edge_place,
              edge_place_text);
}

KeyAccess chip_name();
KeyAccess cell_name();
KeyAccess host_operators();
KeyAccess host_speed();
KeyAccess router_tiles();
KeyAccess dead_links();
KeyAccess chosen_types();
KeyAccess pinned_replicas();
KeyAccess pinned_places();

KeyAccess cost(size_t item);

}  // namespace tilecast::keys
