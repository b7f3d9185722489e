// YAML to a checked Arch.
#pragma once

#include <string>
#include <string_view>

#include "arch/arch.hpp"

namespace tilecast {

/// The keys in `yaml`, over the defaults.
Arch parse_arch(std::string_view yaml);
/// A YAML file, or else the name of a built-in chip.
Arch load_arch(const std::string& file_or_name);
bool is_built_in_chip(const std::string& name);
/// Refuses a name that is neither a key nor a section.
void require_key(const std::string& name);
/// One "KEY=VALUE", whose value is YAML.
void apply_setting(Arch& arch, const std::string& setting);
/// Refuses a chip whose packets could hold a header but no data.
void require_room_for_payload(const NocConfig& noc);

}  // namespace tilecast
