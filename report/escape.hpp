// Users' text, made safe for each format.
#pragma once

#include <string>
#include <string_view>

namespace tilecast {

/// For text or an attribute of HTML or SVG.
std::string markup_text(std::string_view text);
/// JSON that cannot end the script element that holds it.
std::string script_text(std::string_view json);
/// Quoted, and with an apostrophe before what a spreadsheet would take for a formula.
std::string csv_text(std::string_view text);
/// One word of a POSIX shell's command.
std::string shell_word(std::string_view word);

}  // namespace tilecast
