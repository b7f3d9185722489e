// Text for messages and tables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilecast {

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::vector<std::string> split(std::string_view text, char separator);
std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

/// The whole text as a number, or nothing.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);
/// true, yes or on; false, no or off.
std::optional<bool> parse_flag(std::string_view text);

/// "'a', 'b' and 7 more".
std::string some_names(const std::vector<std::string>& names);

/// 1234567 as "1,234,567".
std::string with_commas(int64_t number);
/// 1814073344 as "1.81 G".
std::string with_si_prefix(double number);

/// "; did you mean 'x'?" for the candidate nearest to `word`, or `otherwise` if none resembles it.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates,
                         const std::string& otherwise = "");

/// Writes each byte that is not part of valid UTF-8 as \xNN, so that the text can go into JSON.
std::string valid_utf8(std::string_view text);
/// Also escapes control characters other than the newline, so that names cannot drive a terminal.
std::string printable(std::string_view text);

}  // namespace tilecast
