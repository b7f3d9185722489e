#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace tilecast {

/// One line on stderr, if that is a terminal and the work has taken over a second. It is wiped when it ends.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::string_view task, double done, int64_t total);

 private:
  bool on_terminal_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace tilecast
