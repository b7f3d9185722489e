#include "driver/commands/trace_csv.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

constexpr int64_t kLatestCycle = int64_t{1} << 40;
constexpr int64_t kLongestPacket = 4096;

std::vector<std::string> cells_of(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (letter == separator && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) cell = lower_case(trimmed(cell));
  return cells;
}

void check_header(const std::vector<std::string>& columns, std::vector<std::string>& warnings) {
  const std::vector<std::string> known = {"cycle", "source", "destination", "flits"};
  for (const std::string& name : known) {
    const auto count = std::ranges::count(columns, name);
    require(count <= 1, "the header has the column '{}' twice", name);
    require(count == 1 || name == "flits",
            "the header has no column '{}'; it must name the columns cycle, source, destination and perhaps "
            "flits",
            name);
  }
  for (const std::string& name : columns) {
    if (!name.empty() && std::ranges::count(known, name) == 0)
      warnings.push_back(
          fmt::format("the trace's column '{}' is not read{}", valid_utf8(name), did_you_mean(name, known)));
  }
}

int64_t whole(const std::string& text, std::string_view column, int64_t low, int64_t high) {
  const double number = parse_real(text).value_or(-1);
  require(number >= static_cast<double>(low) && number <= static_cast<double>(high) &&
              number == static_cast<double>(static_cast<int64_t>(number)),
          "{} is '{}', but must be a whole number from {} to {}", column, text, low, high);
  return static_cast<int64_t>(number);
}

TracedPacket read_packet(const std::vector<std::string>& columns, const std::vector<std::string>& cells,
                         MeshSize mesh, const NocConfig& noc) {
  require(cells.size() == columns.size(), "it has {} cells, but the header has {}", cells.size(),
          columns.size());
  const auto cell = [&](std::string_view column) {
    return cells[std::ranges::find(columns, column) - columns.begin()];
  };
  const auto node = [&](const std::string& text, std::string_view column) {
    return static_cast<int32_t>(whole(text, column, 0, mesh.routers() - 1));
  };
  TracedPacket packet{whole(cell("cycle"), "cycle", 0, kLatestCycle), node(cell("source"), "source")};
  for (const std::string& word : split(cell("destination"), ' ')) {
    if (word.empty() && !packet.destinations.empty()) continue;
    require(std::ranges::count(packet.destinations, node(word, "destination")) == 0,
            "destination {} is named twice", word);
    packet.destinations.push_back(node(word, "destination"));
  }
  const bool multicast = packet.destinations.size() > 1;
  const int64_t longest = multicast ? noc.vc_depth : kLongestPacket;
  packet.flits = static_cast<int32_t>(
      std::ranges::count(columns, "flits") == 0
          ? std::min(noc.packet_flits, longest)
          : whole(cell("flits"), multicast ? "flits, which noc.vc_depth limits in a multicast," : "flits", 1,
                  longest));
  return packet;
}

}  // namespace

std::vector<TracedPacket> parse_trace(std::string_view csv, MeshSize mesh, const NocConfig& noc,
                                      std::vector<std::string>& warnings) {
  require(csv.find('\0') == std::string_view::npos,
          "it is not UTF-8 text (UTF-16, perhaps); save it as UTF-8");
  if (csv.starts_with("\xEF\xBB\xBF")) csv.remove_prefix(3);
  const char newline = csv.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::vector<std::string> columns;
  char separator = ',';
  std::vector<TracedPacket> trace;
  for (int64_t number = 1; !csv.empty(); ++number) {
    const std::string_view line = csv.substr(0, csv.find(newline));
    csv.remove_prefix(std::min(csv.size(), line.size() + 1));
    if (line.find_first_not_of(" \t\r,;") == std::string_view::npos) continue;
    at_place(fmt::format("line {}", number), [&] {
      if (!columns.empty())
        return trace.push_back(read_packet(columns, cells_of(line, separator), mesh, noc));
      if (const size_t first = line.find_first_of(",;\t"); first != std::string_view::npos)
        separator = line[first];
      columns = cells_of(line, separator);
      check_header(columns, warnings);
    });
  }
  require(!trace.empty(), "it has no packets");
  return trace;
}

}  // namespace tilecast
