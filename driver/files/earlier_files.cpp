#include "driver/files/earlier_files.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <regex>

#include "driver/digest.hpp"
#include "driver/files/result_folder.hpp"

namespace tilecast {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(fs::symlink_status(path, ignored));
}

bool starts_with(const fs::path& path, std::string_view start) {
  std::string bytes(start.size(), 0);
  return is_file(path) && std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)) &&
         bytes == start;
}

/// Null unless it is a JSON document of ours with that field.
Json record(const fs::path& path, const char* field) {
  if (!starts_with(path, "{\n  \"format\": ")) return {};
  Json json = Json::parse(std::ifstream(path), nullptr, false);
  return json.contains(field) ? json : Json();
}

/// The files in `subfolder`, or at any depth below it, whose paths from `folder` match.
FileNames matching(const fs::path& folder, const std::string& subfolder, const std::regex& pattern,
                   bool descends) {
  FileNames names;
  std::error_code error;
  for (auto entry = fs::recursive_directory_iterator(folder / subfolder,
                                                     fs::directory_options::skip_permission_denied, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    if (!descends) entry.disable_recursion_pending();
    const std::string name = entry->path().lexically_relative(folder);
    if (std::regex_match(name, pattern) && is_file(entry->path())) names.push_back(name);
  }
  return names;
}

void add(FileNames& names, const FileNames& more, const std::string& prefix = "") {
  for (const std::string& name : more) names.push_back(prefix + name);
}

/// The page has no mark of its own, but it is written with the others each time.
FileNames earlier_report(const fs::path& folder) {
  if (!starts_with(folder / "floor.svg", "<svg xmlns='http://www.w3.org/2000/svg' width='")) return {};
  FileNames names =
      matching(folder, "tables",
               std::regex(R"(tables/(layers|stages|memories|dies|host_operators|links|weight_links|buffers|)"
                          R"(latency_path|power|energy|area|unit_costs)\.csv)"),
               false);
  names.emplace_back("floor.svg");
  if (starts_with(folder / "tokens.svg", "<svg xmlns=")) names.emplace_back("tokens.svg");
  // A sweep's page has the same name.
  if (!is_file(folder / "results.csv") &&
      starts_with(folder / kReportFile, "<!doctype html>\n<html lang=\"en\">\n"))
    names.emplace_back(kReportFile);
  return names;
}

/// One that has changed since is the user's now.
void add_output(FileNames& names, const fs::path& folder, const Json& path, const Json& digest) {
  static const std::regex pattern(R"((outputs|ideal)/\w{1,200}\.npy)");
  const std::string name = path.is_string() ? path.get<std::string>() : "";
  if (std::regex_match(name, pattern) && is_file(folder / name) &&
      (digest.is_null() || digest == sha256("", {folder / name})))
    names.push_back(name);
}

Json member(const Json& json, const std::string& key) { return json.contains(key) ? json[key] : Json(); }

}  // namespace

FileNames earlier_results(const fs::path& folder) {
  FileNames names;
  if (starts_with(folder / "trace.json", R"({"format": 1, "displayTimeUnit")"))
    names.emplace_back("trace.json");
  if (starts_with(folder / "trace.vcd", "$version tilecast ")) names.emplace_back("trace.vcd");
  const Json result = record(folder / kResultFile, "runtime");
  if (result.is_null()) return names;
  names.emplace_back(kResultFile);
  const Json outputs = member(result, "outputs");
  for (const auto& [name, path] : outputs.items())
    add_output(names, folder, path, member(member(result, "output_sha256"), name));
  for (const Json& output : member(member(result, "analog"), "outputs"))
    add_output(names, folder, member(output, "ideal"), {});
  if (result.contains("latency_cycles")) add(names, earlier_report(folder));
  return names;
}

FileNames earlier_mapping(const fs::path& folder) {
  FileNames names = earlier_graphs(folder);
  add(names, earlier_export(folder / "export"), "export/");
  if (!starts_with(folder / kProgramFile, "tilecast program ")) return names;
  names.emplace_back(kProgramFile);
  if (starts_with(folder / kMappingFile, "{\n  \"format\": ")) names.emplace_back(kMappingFile);
  add(names, earlier_report(folder));
  return names;
}

FileNames earlier_graphs(const fs::path& folder) {
  if (!fs::exists(folder / "graphs")) return {};
  FileNames names = matching(folder, "graphs",
                             std::regex(R"(graphs/(origin|host|tiles|device_\d+|pass_\d+_\w+)\.dot)"), false);
  std::erase_if(names, [&](const std::string& name) { return !starts_with(folder / name, "digraph {\n"); });
  return names;
}

FileNames earlier_export(const fs::path& folder) {
  if (record(folder / "manifest.json", "units").is_null()) return {};
  FileNames names = {"manifest.json"};
  add(names, matching(folder, "routers", std::regex(R"(routers/(stage|weights)\d+/\d+_\d+\.hex)"), true));
  const std::regex unit_file(
      R"(units/\d+(_\d+){3,4}/(parameters\.svh|(weights|cells|weight_zeros|inlet_table\d+|)"
      R"(step\d+_(bias|mantissas|shifts|addends|table|exponentials|[zyx]_weights))\.hex|)"
      R"(vectors/(counts\.svh|(port\d+_inlet\d+|side\d+|windows|sums|output)\.hex)))");
  add(names, matching(folder, "units", unit_file, true));
  return names;
}

FileNames earlier_traffic_plot(const fs::path& folder) {
  return member(record(folder / "noc.json", "points"), "points").size() > 1 ? FileNames{"noc.svg"}
                                                                            : FileNames();
}

FileNames abandoned_parts(const fs::path& folder) {
  static const std::regex part(
      R"((.*/)?\.[^/]+\.(csv|dot|hex|html|json|npy|onnx|safetensors|svg|svh|tcp|vcd|xml|yaml)\.(\d{1,9})\.part)");
  FileNames names = matching(folder, "", part, false);
  for (const char* own : {"outputs", "ideal", "tables", "graphs", "export", "units", "routers", "fp32",
                          "fp16", "bf16", "fp8", "int8", "int4"})
    add(names, matching(folder, own, part, true));
  std::erase_if(names, [](const std::string& name) {
    const pid_t writer = std::stoi(fs::path(name).stem().extension().string().substr(1));
    return kill(writer, 0) == 0 || errno != ESRCH;
  });
  return names;
}

}  // namespace tilecast
