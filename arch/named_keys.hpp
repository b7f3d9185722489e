// The keys of sections whose entries the user names, as in tile_types.engine.count.
#pragma once

#include "arch/keys.hpp"

namespace tilecast::keys {

/// Whether the path is such a section, or one of its entries, or a section within that.
bool is_named_section(const std::string& path);
/// Null if there is none.
const Key* named_key(const std::string& name);
std::vector<const Key*> named_keys_of(const Arch& arch);
/// All keys that the entry in `path` may have; none if it is in no such section.
std::vector<std::string> named_keys_beside(const std::string& path);
/// For the manual, with NAME as the entry's.
std::vector<Key> named_key_patterns();

/// Brings each type's `tile` up to date with the chip's own.
void follow_tile(Arch& arch);

}  // namespace tilecast::keys
