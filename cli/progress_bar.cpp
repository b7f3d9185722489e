#include "cli/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

namespace tilecast {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kWidth = 30;
constexpr const char* kWipeLine = "\r\033[K";

std::string time_text(double seconds) {
  return seconds < 100    ? fmt::format("{:.0f} s", seconds)
         : seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

ProgressBar::ProgressBar()
    : on_terminal_(isatty(STDERR_FILENO) != 0), next_draw_(std::chrono::steady_clock::now() + 1s) {}

ProgressBar::~ProgressBar() {
  if (shown_) std::fputs(kWipeLine, stderr);
}

void ProgressBar::show(std::string_view task, double done, int64_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (task != task_ || done < first_done_) {
    task_ = task;
    begun_ = now;
    first_done_ = done;
  }
  if (now < next_draw_ || (!on_terminal_ && task != "points")) return;
  const auto spent = now - begun_;
  const double rest = done > first_done_ ? (static_cast<double>(total) - done) / (done - first_done_) : -1;
  const std::string left =
      rest < 0 ? "" : ", " + time_text(std::chrono::duration<double>(spent).count() * rest) + " left";
  const std::string count = fmt::format("{:.{}f}/{}{}", done, done == std::floor(done) ? 0 : 1, total, left);
  if (!on_terminal_) {
    next_draw_ = now + std::clamp<std::chrono::steady_clock::duration>(spent / 2, 2s, 60s);
    std::fputs(fmt::format("{} {}\n", task, count).c_str(), stderr);
    return;
  }
  next_draw_ = now + 100ms;
  shown_ = true;
  const std::string bar(static_cast<size_t>(kWidth * done / static_cast<double>(total)), '#');
  std::fputs(fmt::format("{}{} [{:<{}}] {}", kWipeLine, task, bar, kWidth, count).c_str(), stderr);
}

}  // namespace tilecast
