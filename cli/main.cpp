#include <unistd.h>

#include <csignal>
#include <iostream>

#include "cli/command_line.hpp"
#include "driver/commands.hpp"

namespace {

volatile std::sig_atomic_t caught = 0;

void end_as_asked(int /*alarm*/) {
  std::signal(caught, SIG_DFL);
  std::raise(caught);
}

/// The work gets a moment to notice, and to remove the files that it has begun.
void ask_to_end(int number) {
  if (caught != 0) return end_as_asked(0);
  caught = number;
  std::signal(SIGALRM, end_as_asked);
  alarm(1);
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe or a file size limit is then an error that is reported, and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
    if (std::signal(number, ask_to_end) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  tilecast::interrupt_requested = [] { return caught != 0; };
  const int status = tilecast::run_command_line({argv + 1, argv + argc}, std::cout, std::cerr);
  if (caught != 0) end_as_asked(0);
  return status;
}
