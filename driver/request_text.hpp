// A request as the YAML of sweeps, suites and the Python module has it, and as a command line.
#pragma once

#include "driver/commands.hpp"

namespace tilecast {

struct YamlEntry;

/// The keys that `read_request` takes, and `more`.
std::vector<std::string> request_keys(std::vector<std::string> more);
/// Takes the entries that are request keys. Settings add to those that it has. Paths count from `folder`.
void read_request(Request& request, const std::vector<YamlEntry>& entries,
                  const std::filesystem::path& folder);
Request parse_request(std::string_view yaml);
/// What `winner` has goes over what `request` has.
void overlay(Request& request, const Request& winner);
/// The words after `tilecast` that ask for the same.
std::vector<std::string> command_words(const std::string& command, const Request& request);

}  // namespace tilecast
