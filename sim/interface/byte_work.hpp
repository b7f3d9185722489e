// All that is done to a run's bytes, as one list in order. No cycle depends on it, so a second thread may
// work through the list while the first goes on with the timing.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace tilecast {

class ByteWork {
 public:
  struct Task {
    void (*run)(const Task&) = nullptr;
    void* target = nullptr;
    int64_t count = 0;
  };

  ByteWork() = default;
  ByteWork(const ByteWork&) = delete;
  ~ByteWork() { abandon(); }

  /// Until this is called, each task runs as it is added.
  void use_thread() { puts_off_ = true; }
  void add(const Task& task) {
    if (!puts_off_) return task.run(task);
    open_.push_back(task);
    if (open_.size() == kTasksAtOnce) hand_over();
  }
  /// Returns when all tasks are done, and throws what one of them threw. What they touch is then the
  /// caller's, until it adds another.
  void finish() {
    if (has_handed_over_ || !open_.empty()) finish_tasks();
  }
  /// Ends the thread, and drops the tasks that it has not begun.
  void abandon();

 private:
  /// Enough that waking the thread costs next to nothing. A run that finishes more often never starts it.
  static constexpr size_t kTasksAtOnce = 512;
  static constexpr size_t kMostWaitingLists = 16;

  void hand_over();
  void finish_tasks();
  void work();

  bool puts_off_ = false;
  bool has_handed_over_ = false;
  std::vector<Task> open_;

  std::mutex mutex_;
  std::condition_variable changed_;
  /// The first is being worked on.
  std::deque<std::vector<Task>> waiting_;
  std::exception_ptr failure_;
  bool is_ending_ = false;
  std::thread thread_;
};

/// Whether there is a second core, and the environment variable TILECAST_THREADS is not 1.
bool may_use_second_core();

}  // namespace tilecast
