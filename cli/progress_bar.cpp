#include "cli/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <string>

namespace tilecast {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kWidth = 30;
constexpr const char* kWipeLine = "\r\033[K";

}  // namespace

ProgressBar::ProgressBar()
    : on_terminal_(isatty(STDERR_FILENO) != 0), next_draw_(std::chrono::steady_clock::now() + 1s) {}

ProgressBar::~ProgressBar() {
  if (shown_) std::fputs(kWipeLine, stderr);
}

void ProgressBar::show(std::string_view task, double done, int64_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || now < next_draw_) return;
  next_draw_ = now + 100ms;
  shown_ = true;
  std::fputs(fmt::format("{}{} [{:<{}}] {:.1f}/{}", kWipeLine, task,
                         std::string(static_cast<size_t>(kWidth * done / static_cast<double>(total)), '#'),
                         kWidth, done, total)
                 .c_str(),
             stderr);
}

}  // namespace tilecast
