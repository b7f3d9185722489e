// What the JSON writers share. Only their .cpp files include this.
#pragma once

#include <nlohmann/json.hpp>

#include "program/program.hpp"

namespace tilecast {

using Json = nlohmann::ordered_json;

inline constexpr int kJsonFormat = 1;

/// An object that starts with "format".
Json json_document();
/// Objects and lists get a line for each member down to `levels` levels, and are compact below.
std::string json_text(const Json& json, int levels);
/// Refuses what is not JSON with a `format` that we read. `name` is the file's, for messages.
Json parse_result(const std::string& name, const std::string& text);

/// Nested as in the YAML.
Json arch_json(const Arch& arch);
/// With the sizes that the mapping chose in place of `auto`, and what the keys that were not set became.
Json arch_json(const Program& program);
Json host_operators_json(const Program& program);
Json pixels_json(const PixelSet& set);
Json window_json(const Window& window);
/// Adds a member whose key is known to be new. ordered_json's own operator[] would search for it.
void append(Json& object, const std::string& key, Json value);

}  // namespace tilecast
