#include "sim/interface/byte_work.hpp"

#include <cstdlib>
#include <string_view>
#include <system_error>
#include <utility>

#include "support/error.hpp"

namespace tilecast {

void ByteWork::hand_over() {
  try {
    if (!thread_.joinable()) thread_ = std::thread(&ByteWork::work, this);
  } catch (const std::system_error&) {
    // The system has no thread to spare.
    puts_off_ = false;
    return finish_tasks();
  }
  has_handed_over_ = true;
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.size() < kMostWaitingLists; });
    waiting_.push_back(std::exchange(open_, {}));
  }
  changed_.notify_one();
  open_.reserve(kTasksAtOnce);
}

void ByteWork::finish_tasks() {
  if (has_handed_over_) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.empty(); });
    if (failure_) std::rethrow_exception(failure_);
    has_handed_over_ = false;
  }
  for (const Task& task : open_) task.run(task);
  open_.clear();
}

void ByteWork::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return is_ending_ || !waiting_.empty(); });
    if (is_ending_) return;
    const std::vector<Task> tasks = std::move(waiting_.front());
    std::exception_ptr failure = failure_;
    lock.unlock();
    try {
      for (auto task = tasks.begin(); task != tasks.end() && !failure; ++task) task->run(*task);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    waiting_.pop_front();
    changed_.notify_one();
  }
}

void ByteWork::abandon() {
  open_.clear();
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_one();
  thread_.join();
  waiting_.clear();
  is_ending_ = has_handed_over_ = false;
}

bool may_use_second_core() {
  const char* text = std::getenv("TILECAST_THREADS");
  const std::string_view threads = text != nullptr ? text : "";
  require(threads.empty() || threads == "1" || threads == "2", "TILECAST_THREADS is '{}'; it takes 1 or 2",
          threads);
  return threads.empty() ? std::thread::hardware_concurrency() > 1 : threads == "2";
}

}  // namespace tilecast
