#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace tilecast {

/// One line on stderr, if that is a terminal and the work has taken over a second. It is wiped when it ends.
/// A sweep may run for hours with its stderr in a log, so that gets a line now and then.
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
  /// The latest task, and when and how far on it was first seen.
  std::string task_;
  std::chrono::steady_clock::time_point begun_;
  double first_done_ = 0;
};

}  // namespace tilecast
