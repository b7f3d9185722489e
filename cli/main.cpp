#include <csignal>
#include <iostream>

#include "cli/command_line.hpp"

int main(int argc, char** argv) {
  // A closed pipe or a file size limit is then an error that is reported, and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return tilecast::run_command_line({argv + 1, argv + argc}, std::cout, std::cerr);
}
