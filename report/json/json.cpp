#include "report/json/json.hpp"

#include "arch/keys.hpp"
#include "arch/topology/floor.hpp"
#include "program/model/energy.hpp"
#include "program/model/host_steps.hpp"
#include "report/figures.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {

Json json_document() { return {{"format", kJsonFormat}}; }

namespace {

void append_json(std::string& text, const Json& json, int levels, const std::string& indent) {
  if (levels == 0 || !json.is_structured() || json.empty() || (json.is_array() && json[0].is_number())) {
    text += json.dump(-1, ' ', false, Json::error_handler_t::replace);
    return;
  }
  text += json.is_object() ? '{' : '[';
  for (auto member = json.begin(); member != json.end(); ++member) {
    text += (member == json.begin() ? "\n  " : ",\n  ") + indent;
    if (json.is_object())
      text += Json(member.key()).dump(-1, ' ', false, Json::error_handler_t::replace) + ": ";
    append_json(text, *member, levels - 1, indent + "  ");
  }
  text += "\n" + indent + (json.is_object() ? '}' : ']');
}

/// Other types of tile would take what `tile:` is given, so its keys that follow others must stay unset.
void leave_following(Json& json, const TileConfig& tile) {
  const StatedKeys stated = stated_keys(tile);
  if (!stated.mvm_cycles) json.erase("mvm_cycles");
  if (!stated.write_cycles) json["write_cycles"] = "auto";
  if (!stated.adc_mhz) json["array"]["adc_mhz"] = "auto";
  if (!stated.read_ns) json["array"]["read_ns"] = "auto";
}

}  // namespace

std::string json_text(const Json& json, int levels) {
  std::string text;
  append_json(text, json, levels, "");
  return text + "\n";
}

Json arch_json(const Arch& arch) {
  Json json;
  for (const Key* each : keys_of(arch)) {
    const Key& key = *each;
    Json* place = &json;
    for (const std::string& part : split(key.name, '.')) place = &(*place)[part];
    std::visit(Overloaded{[&](const Cost& cost) {
                            *place = {{"value", cost.value}, {"source", cost.source}};
                          },
                          [&](const auto& value) { *place = value; }},
               key.access.get(arch));
  }
  return json;
}

Json arch_json(const Program& program) {
  Arch arch = program.arch;
  arch.mesh = {program.mesh.width, program.mesh.height};
  name_places(arch, program.mesh);
  const Hardware whole = hardware_of(program);
  const TileHardware& hardware = whole.types.front();
  arch.tile.buffer_kib = hardware.size.buffer_kib;
  for (int32_t type = 1; type < arch.type_count(); ++type) {
    TileType& own = arch.tile_types[type - 1];
    own.tile.buffer_kib = whole.choices[type].buffer_kib;
    own.keys["buffer_kib"] = {std::to_string(whole.choices[type].buffer_kib)};
  }
  if (arch.tile_types.empty() && arch.tile.has_crossbar()) {
    arch.tile.mvm_cycles = fixed_read_cycles(arch);
    arch.tile.write_cycles = hardware.crossbar.write_cycles;
    arch.tile.array.cell = hardware.crossbar.cell;
    arch.tile.array.read_ns = hardware.crossbar.read_ns;
    if (hardware.crossbar.adcs > 0) arch.tile.array.adc_mhz = hardware.crossbar.adc_mhz;
  }
  for (size_t index = 0; index < whole.memories.size(); ++index) {
    const Memory& memory = whole.memories[index];
    MemoryConfig& own = arch.memories[index];
    std::tie(own.gb_per_s, own.latency_ns, own.mib, own.holds, own.ports) =
        std::tie(memory.gb_per_s, memory.latency_ns, memory.mib, memory.holds, memory.ports);
  }
  arch.costs = hardware.costs;
  Json json = arch_json(arch);
  if (!arch.tile_types.empty()) leave_following(json["tile"], arch.tile);
  for (size_t item = 0; item < kPricedCount; ++item) {
    if (program.arch.costs.is_given(static_cast<Priced>(item))) continue;
    const std::vector<std::string> path = split(cost_entries().at(item).key, '.');
    Json& cost = json[path[0]][path[1]];
    cost["auto"] = hardware.costs.items.at(item).value;
    if (const Cost& own = program.arch.costs.items.at(item); own.times)
      cost.update({{"times", *own.times}, {"source", own.source}});
  }
  return json;
}

Json pixels_json(const PixelSet& set) {
  return {{"period", set.period}, {"phases", Json::array({set.phases.begin, set.phases.end})}};
}

Json window_json(const Window& window) {
  const auto axis = [](const WindowAxis& a) -> Json {
    return {{"input", a.input},         {"output", a.output},     {"kernel", a.kernel},
            {"stride", a.stride},       {"dilation", a.dilation}, {"pad_before", a.pad_before},
            {"pad_after", a.pad_after}, {"spread", a.spread},     {"picks", a.picks}};
  };
  Json json = {{"batch", window.batch}, {"y", axis(window.y)}, {"x", axis(window.x)}};
  if (window.has_planes()) json["z"] = axis(window.z);
  return json;
}

void append(Json& object, const std::string& key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

Json host_operators_json(const Program& program) {
  Json list = Json::array();
  for (const Node* node : host_operators(program.host))
    list.push_back({{"name", node->name},
                    {"type", node->shown_type()},
                    {"reason", node->host_reason},
                    {"cycles", host_cycles(program, *node)}});
  return list;
}

Json parse_result(const std::string& name, const std::string& text) {
  constexpr int kDeepest = 16;
  try {
    Json json = Json::parse(text, [&](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
      require(depth < kDeepest, "{}: is nested too deeply to be a result", name);
      return true;
    });
    require(json.at("format").get<int>() <= kJsonFormat,
            "{}: has a newer format than this version reads; use a newer tilecast", name);
    return json;
  } catch (const Json::exception& error) {
    refuse("{}: is not a result.json: {}", name, valid_utf8(error.what()));
  }
}

}  // namespace tilecast
