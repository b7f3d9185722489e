#include "support/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

namespace tilecast {
namespace {

template <class Number>
std::optional<Number> parse(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Two neighbours that are swapped count as one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(edits[0].begin(), edits[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    edits[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      edits[i][j] = std::min(
          {edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), edits[i - 1][j] + 1, edits[i][j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

/// The edits between two names, if they are few beside what differs, or one name is a part of the other.
std::optional<size_t> resemblance(const std::string& word, const std::string& candidate) {
  constexpr size_t kShortestPart = 3;
  // A section or a path that both start with says nothing of the rest.
  const std::string shared(word.begin(), std::ranges::mismatch(word, candidate).in1);
  const size_t start = shared.find_last_of("./") + 1;
  const std::string a = word.substr(start);
  const std::string b = candidate.substr(start);
  const size_t edits = edit_distance(a, b);
  const bool is_part = std::min(a.size(), b.size()) >= kShortestPart &&
                       (a.find(b) != std::string::npos || b.find(a) != std::string::npos);
  return is_part || edits <= (std::min(a.size(), b.size()) + 1) / 3 ? std::optional(edits) : std::nullopt;
}

/// The length of the well-formed sequence at the front of `text` (RFC 3629), or 0.
size_t sequence_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  uint32_t point = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    if ((byte & 0xc0) != 0x80) return 0;
    point = point << 6 | (byte & 0x3fU);
  }
  const uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = point >= 0xd800 && point <= 0xdfff;
  return point >= least && point <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += separator;
    text += parts[i];
  }
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse<int64_t>(text); }

std::optional<double> parse_real(std::string_view text) {
  const auto number = parse<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  for (int64_t at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string with_si_prefix(double number) {
  if (number < 999.5) return fmt::format("{:.3g}", number);
  constexpr std::string_view kPrefixes = "kMGTPE";
  size_t prefix = 0;
  for (number /= 1000; number >= 999.5 && prefix + 1 < kPrefixes.size(); number /= 1000) ++prefix;
  return fmt::format("{:.{}f} {}", number, number < 9.995 ? 2 : number < 99.95 ? 1 : 0, kPrefixes[prefix]);
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates,
                         const std::string& otherwise) {
  constexpr size_t kLongest = 200;
  const std::string wanted = lower_case(word.substr(0, kLongest));
  std::string advice = otherwise;
  size_t least = SIZE_MAX;
  for (const std::string& candidate : candidates) {
    const size_t edits = resemblance(wanted, lower_case(candidate.substr(0, kLongest))).value_or(SIZE_MAX);
    if (edits >= least) continue;
    least = edits;
    advice = "; did you mean '" + candidate + "'?";
  }
  return advice;
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = sequence_length(text);
    valid += length > 0 ? std::string(text.substr(0, length))
                        : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

std::string printable(std::string_view text) {
  std::string safe;
  for (const char letter : valid_utf8(text)) {
    const auto byte = static_cast<uint8_t>(letter);
    const bool control = (byte < 0x20 && letter != '\n') || byte == 0x7f;
    safe += control ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return safe;
}

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  return word == "false" || word == "no" || word == "off" ? std::optional(false) : std::nullopt;
}

std::string some_names(const std::vector<std::string>& names) {
  constexpr size_t kShown = 12;
  const std::string shown =
      "'" +
      join({names.begin(), names.begin() + static_cast<ptrdiff_t>(std::min(kShown, names.size()))}, "', '") +
      "'";
  return names.size() <= kShown ? shown : shown + " and " + std::to_string(names.size() - kShown) + " more";
}

}  // namespace tilecast
