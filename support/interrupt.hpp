// Stopping long work from outside, as for Ctrl-C.
#pragma once

#include <exception>

namespace tilecast {

class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

/// If it is set, long loops ask it often whether to stop.
inline bool (*interrupt_requested)() = nullptr;

inline void check_interrupt() {
  if (interrupt_requested != nullptr && interrupt_requested()) throw Interrupted();
}

}  // namespace tilecast
