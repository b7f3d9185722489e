#include "report/escape.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "support/text.hpp"

namespace tilecast {
namespace {

std::string replaced(std::string_view text, const std::map<char, std::string_view>& escapes) {
  std::string result;
  for (const char letter : text) {
    const auto found = escapes.find(letter);
    result += found == escapes.end() ? std::string_view(&letter, 1) : found->second;
  }
  return result;
}

}  // namespace

std::string markup_text(std::string_view text) {
  // XML 1.0 forbids these two, even as references.
  std::string safe = printable(text);
  for (const auto& [bytes, name] :
       {std::pair("\xEF\xBF\xBE", "\\ufffe"), std::pair("\xEF\xBF\xBF", "\\uffff")}) {
    for (size_t at = 0; (at = safe.find(bytes, at)) != std::string::npos;) safe.replace(at, 3, name);
  }
  return replaced(safe, {{'<', "&lt;"}, {'>', "&gt;"}, {'&', "&amp;"}, {'"', "&quot;"}, {'\'', "&#39;"}});
}

std::string script_text(std::string_view json) {
  return replaced(json, {{'<', "\\u003c"}, {'>', "\\u003e"}, {'&', "\\u0026"}});
}

std::string csv_text(std::string_view text) {
  const bool is_formula =
      !text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos;
  return (is_formula ? "\"'" : "\"") + replaced(text, {{'"', "\"\""}}) + '"';
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<uint8_t>(letter)) != 0 ||
           std::string_view("_-./=:,+@").find(letter) != std::string_view::npos;
  };
  return !word.empty() && std::ranges::all_of(word, is_plain)
             ? std::string(word)
             : '\'' + replaced(word, {{'\'', "'\\''"}}) + '\'';
}

std::string command_text(const std::vector<std::string>& words) {
  std::string text = words.empty() ? "" : "tilecast";
  for (const std::string& word : words) text += " " + shell_word(valid_utf8(word));
  return text;
}

std::string fill_in(std::string_view page, const std::map<std::string_view, std::string>& parts) {
  std::string text;
  for (size_t open = 0; (open = page.find("{{")) != std::string_view::npos;) {
    const size_t close = page.find("}}", open);
    text.append(page.substr(0, open)).append(parts.at(page.substr(open + 2, close - open - 2)));
    page.remove_prefix(close + 2);
  }
  return text.append(page);
}

}  // namespace tilecast
