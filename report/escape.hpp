// Users' text, made safe for each format.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tilecast {

/// For text or an attribute of HTML or SVG.
std::string markup_text(std::string_view text);
/// JSON that cannot end the script element that holds it.
std::string script_text(std::string_view json);
/// Quoted, and with an apostrophe before what a spreadsheet would take for a formula.
std::string csv_text(std::string_view text);
/// "tilecast" and these words, for a POSIX shell. Empty if there are none.
std::string command_text(const std::vector<std::string>& words);
/// One word of a POSIX shell's command.
std::string shell_word(std::string_view word);

/// Puts each part in place of its {{name}}. In one pass, so that no part is searched for another's mark.
std::string fill_in(std::string_view page, const std::map<std::string_view, std::string>& parts);

}  // namespace tilecast
