#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace tilecast {

/// Runs the command that `words` give, the program's name left out. Gives the exit status.
int run_command_line(const std::vector<std::string>& words, std::ostream& out, std::ostream& err);

}  // namespace tilecast
