#include "arch/load.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "arch/keys.hpp"
#include "arch/named_keys.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/yaml.hpp"

namespace tilecast {

namespace embedded {
std::string_view baseline_chip();
std::string_view small_chip();
std::string_view large_chip();
std::string_view isaac_chip();
std::string_view hermes_chip();
std::string_view jia_chip();
std::string_view metis_chip();
std::string_view chiplets_chip();
std::string_view hybrid_chip();
}  // namespace embedded

namespace {

constexpr int64_t kMaxYamlBytes = 1 << 20;
constexpr int kMaxMerges = 100;

std::map<std::string, std::string_view> built_in_chips() {
  return {{"baseline", embedded::baseline_chip()}, {"small", embedded::small_chip()},
          {"large", embedded::large_chip()},       {"isaac", embedded::isaac_chip()},
          {"hermes", embedded::hermes_chip()},     {"jia", embedded::jia_chip()},
          {"metis", embedded::metis_chip()},       {"chiplets", embedded::chiplets_chip()},
          {"hybrid", embedded::hybrid_chip()}};
}

bool is_section(const std::string& path) {
  return keys::is_named_section(path) ||
         std::ranges::any_of(arch_keys(), [&](const Key& key) { return key.name.starts_with(path + "."); });
}

/// The nearest key or section; or the key that has this very name in another section.
std::string suggestion_for(const std::string& path) {
  const std::string leaf = "." + lower_case(split(path, '.').back());
  std::vector<std::string> names = keys::named_keys_beside(path);
  if (!names.empty()) return did_you_mean(path, names, "; `tilecast list keys` shows all");
  names = {"tile_types", "memories"};
  for (const Key& key : arch_keys()) {
    if (("." + key.name).ends_with(leaf)) return did_you_mean(key.name, {key.name});
    names.push_back(key.name);
    names.push_back(key.name.substr(0, key.name.rfind('.')));
  }
  return did_you_mean(path, names, "; `tilecast list keys` shows all");
}

std::string item_word(const YAML::Node& item, const Key& key) {
  if (item.IsScalar()) return item.Scalar();
  require(item.IsSequence() && key.access.shape == KeyShape::kItems, "{} must be {}", key.name,
          key.access.takes);
  std::vector<std::string> parts;
  for (const YAML::Node& part : item) {
    require(part.IsScalar(), "{} must be {}", key.name, key.access.takes);
    parts.push_back(part.Scalar());
  }
  return join(parts, ",");
}

std::vector<std::string> words_of(const YAML::Node& node, const Key& key) {
  const KeyShape shape = key.access.shape;
  require(!node.IsNull(), "{} has no value; it takes {}", key.name, key.access.takes);
  if (node.IsScalar() && shape != KeyShape::kNames) return {std::string(trimmed(node.Scalar()))};
  std::vector<std::string> words;
  if (node.IsScalar()) {
    for (const std::string& word : split(node.Scalar(), ',')) words.emplace_back(trimmed(word));
    return words;
  }
  require(shape == KeyShape::kItems || (node.IsSequence() && shape == KeyShape::kNames),
          "{} is a {}, but must be {}", key.name, node.IsMap() ? "section" : "list", key.access.takes);
  for (const auto& item : node)
    words.push_back(node.IsMap() ? item_word(item.first, key) + "=" + item_word(item.second, key)
                                 : item_word(item, key));
  return words;
}

class ChipReader {
 public:
  ChipReader(Arch& arch, bool name_lines) : arch_(arch), name_lines_(name_lines) {}

  void read(const std::string& path, const YAML::Node& node, int line) {
    bool has_keys = false;
    const auto read_unless_section = [&] {
      has_keys = node.IsMap() && (path.empty() || is_section(path));
      if (!has_keys) read_value(path, node, line);
    };
    if (name_lines_) {
      at_place(fmt::format("line {}", line), read_unless_section);
    } else {
      read_unless_section();
    }
    if (has_keys) read_section(path, node);
  }

 private:
  void read_section(const std::string& path, const YAML::Node& section) {
    // YAML's merge key: the section's own keys win, wherever they stand.
    for (const auto& entry : section) {
      if (entry.first.Scalar() == "<<") merge(path, entry.second, entry.first.Mark().line + 1);
    }
    std::set<std::string> names;
    for (const auto& entry : section) {
      const int line = entry.first.Mark().line + 1;
      const std::string name = (path.empty() ? "" : path + ".") + entry.first.Scalar();
      require(!entry.first.Scalar().empty(), "line {}: a key must be a plain name", line);
      require(names.insert(name).second, "line {}: {} is repeated; give it once", line, name);
      if (entry.first.Scalar() != "<<") read(name, entry.second, line);
    }
  }

  void merge(const std::string& path, const YAML::Node& source, int line) {
    require(source.IsMap() && ++merges_ <= kMaxMerges, "line {}: '<<' must name one other section", line);
    const auto before = lines_;
    lines_.clear();
    read_section(path, source);
    lines_ = before;
  }

  void read_value(const std::string& path, const YAML::Node& node, int line) {
    if (const Key* key = find_key(path)) return set(*key, words_of(node, *key), line);
    if (path == "mesh" && node.IsScalar()) return read_mesh(lower_case(trimmed(node.Scalar())), line);
    if (node.IsScalar() && find_key(path + ".enabled") != nullptr)
      return read_value(path + ".enabled", node, line);
    if (is_section(path) && node.IsNull()) return;
    require(!path.empty(), "a chip is a list of 'key: value' lines, such as 'clock_mhz: 1000'");
    require(!is_section(path), "{} is a section: give the keys inside it", path);
    refuse("unknown key '{}'{}", path, suggestion_for(path));
  }

  void read_mesh(const std::string& text, int line) {
    const auto sides = text == "auto" ? std::vector{text, text} : split(text, 'x');
    require(sides.size() == 2, "mesh is '{}', but must be auto, a size such as 8x8, or a width and a height",
            text);
    set(*find_key("mesh.width"), {sides[0]}, line);
    set(*find_key("mesh.height"), {sides[1]}, line);
  }

  void set(const Key& key, const std::vector<std::string>& words, int line) {
    const auto [earlier, is_new] = lines_.emplace(key.name, line);
    require(is_new, "{} is repeated from line {}; give it once", key.name, earlier->second);
    const std::string section = key.name.substr(0, key.name.rfind('.'));
    require(!lines_.contains(section + ".count") || !lines_.contains(section + ".places"),
            "{} has both count and places; give one", section);
    set_key(arch_, key, words);
  }

  Arch& arch_;
  bool name_lines_;
  int merges_ = 0;
  std::map<std::string, int> lines_;
};

}  // namespace

Arch parse_arch(std::string_view yaml) {
  const YAML::Node root = parse_yaml(yaml);
  require(!root.IsNull(), "it is empty; write at least one key, or leave out --arch for the defaults");
  Arch arch;
  ChipReader(arch, true).read("", root, root.Mark().line + 1);
  return arch;
}

Arch load_arch(const std::string& file_or_name) {
  const auto built_in = built_in_chips();
  return at_place(file_or_name, [&] {
    std::error_code ignored;
    const auto found = built_in.find(lower_case(file_or_name));
    if (found != built_in.end() && !std::filesystem::is_regular_file(file_or_name, ignored))
      return parse_arch(found->second);
    require(std::filesystem::exists(file_or_name, ignored),
            "there is no such file, and the built-in chips are baseline, small, large, isaac, hermes, jia, "
            "metis, "
            "hybrid and chiplets");
    Arch arch = parse_arch(read_file(file_or_name, kMaxYamlBytes));
    if (arch.name == Arch().name) arch.name = valid_utf8(std::filesystem::path(file_or_name).stem().string());
    return arch;
  });
}

bool is_built_in_chip(const std::string& name) { return built_in_chips().contains(lower_case(name)); }

void require_key(const std::string& name) {
  if (find_key(name) == nullptr && !is_section(name))
    refuse("unknown key '{}'{}", name, suggestion_for(name));
}

void apply_setting(Arch& arch, const std::string& setting) {
  at_place("--set " + setting, [&] {
    const size_t equals = setting.find('=');
    const std::string key(trimmed(std::string_view(setting).substr(0, equals)));
    require(equals != std::string::npos && !key.empty(), "write KEY=VALUE, as in noc.link_bits=64");
    const YAML::Node value = parse_yaml(setting.substr(equals + 1));
    require(!value.IsNull(), "the value is missing");
    ChipReader(arch, false).read(key, value, 1);
  });
}

void require_room_for_payload(const NocConfig& noc) {
  require(noc.packet_flits >= 2, "noc.packet_flits is 1, which is only a header; a model needs 2 or more");
  require(noc.vc_depth >= 2,
          "noc.vc_depth is 1, but a multicast packet must fit in it; a model needs 2 or more");
}

}  // namespace tilecast
