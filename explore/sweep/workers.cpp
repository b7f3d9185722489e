#include "explore/sweep/workers.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <list>

#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace embedded {
std::string_view dask_client();
}

namespace {

namespace fs = std::filesystem;

constexpr int kPollMilliseconds = 100;
constexpr int kCannotRun = 127;

/// Lines of text over a socket.
class Wire {
 public:
  explicit Wire(int socket = -1) : socket_(socket) {}

  int socket() const { return socket_; }
  /// If the other end has gone, the next read says so.
  void send_line(const std::string& line) const {
    const std::string text = line + "\n";
    for (size_t sent = 0; sent < text.size();) {
      const ssize_t count = send(socket_, &text[sent], text.size() - sent, MSG_NOSIGNAL);
      if (count < 0 && errno != EINTR) return;
      sent += std::max<ssize_t>(0, count);
    }
  }
  /// Reads once, and adds the lines that are then whole. False at the end.
  bool receive(std::vector<std::string>& lines) {
    std::array<char, 1 << 14> bytes{};
    const ssize_t count = read(socket_, bytes.data(), bytes.size());
    if (count <= 0) return count < 0 && errno == EINTR;
    const std::vector<std::string> parts = split(pending_.append(bytes.data(), count), '\n');
    lines.insert(lines.end(), parts.begin(), parts.end() - 1);
    pending_ = parts.back();
    return true;
  }

 private:
  int socket_;
  std::string pending_;
};

/// A process that does not outlive this object, nor this process.
class Child {
 public:
  explicit Child(const std::function<void(Wire wire)>& work) {
    std::array<int, 2> ends{};
    const pid_t parent = getpid();
    id_ = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
    require(id_ >= 0, "cannot start a process: {}; lower --jobs", std::strerror(errno));
    close(ends.at(id_ == 0 ? 0 : 1));
    wire = Wire(ends[0]);
    if (id_ > 0) return;
    // Ctrl-C and a hang-up go to the whole group, but are for the parent to act on.
    std::signal(SIGHUP, SIG_IGN);
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGTERM, SIG_DFL);
    interrupt_requested = nullptr;
    // A job is one core, unless the user says otherwise.
    setenv("TILECAST_THREADS", "1", 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      if (getppid() == parent) work(Wire(ends[1]));
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  Child(const Child&) = delete;
  ~Child() {
    if (id_ > 0) kill(id_, SIGKILL);
    end();
    close(wire.socket());
  }

  /// Waits for it, and gives its status.
  int end() {
    int status = 0;
    while (id_ > 0 && waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    id_ = -1;
    return status;
  }

  Wire wire;
  size_t point = 0;

 private:
  pid_t id_ = -1;
};

std::string ending_text(int status) {
  return WIFSIGNALED(status) ? fmt::format("by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
                             : fmt::format("with status {}", WEXITSTATUS(status));
}

/// The first that has something to read, or has ended.
std::list<Child>::iterator wait_for_any(std::list<Child>& children) {
  std::vector<pollfd> sockets;
  for (const Child& child : children) sockets.push_back({child.wire.socket(), POLLIN, 0});
  do {
    check_interrupt();
  } while (poll(sockets.data(), sockets.size(), kPollMilliseconds) <= 0);
  return std::next(children.begin(), std::ranges::find_if(sockets, [](const pollfd& one) {
                                       return one.revents != 0;
                                     }) - sockets.begin());
}

std::string own_program() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored);
}

std::string chosen_python() {
  const char* named = std::getenv("TILECAST_PYTHON");
  if (named != nullptr && *named != '\0') return named;
  const fs::path beside = fs::path(own_program()).parent_path() / "python3";
  // In /usr/bin that would be the system's, even inside a virtual environment.
  return fs::exists(beside) && beside != "/usr/bin/python3" ? beside : "python3";
}

}  // namespace

int64_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void run_in_workers(size_t count, int64_t jobs, const std::function<PointResult(size_t point)>& work,
                    const PointSink& sink) {
  const auto serve = [&](Wire wire) {
    for (std::vector<std::string> lines; wire.receive(lines); lines.clear()) {
      for (const std::string& line : lines) wire.send_line(work(std::stoul(line)).line());
    }
  };
  std::list<Child> workers;
  size_t next = 0;
  const auto give_next = [&](Child& worker) { worker.wire.send_line(std::to_string(worker.point = next++)); };
  while (next < count || !workers.empty()) {
    while (next < count && std::ssize(workers) < jobs) give_next(workers.emplace_back(serve));
    const auto worker = wait_for_any(workers);
    std::vector<std::string> lines;
    const bool is_alive = worker->wire.receive(lines);
    if (is_alive && lines.empty()) continue;
    const size_t point = worker->point;
    const PointResult result =
        is_alive ? PointResult::parse(lines[0]).value_or(PointResult{"its answer was garbled", true})
                 : PointResult{"its process ended " + ending_text(worker->end()), true};
    if (is_alive && next < count) {
      give_next(*worker);
    } else {
      workers.erase(worker);
    }
    sink(point, result);
  }
}

void run_on_dask(const std::string& scheduler, const std::optional<std::string>& python,
                 const fs::path& folder, size_t count, const PointSink& sink) {
  std::vector<std::string> words = {python.value_or(chosen_python()),
                                    "-c",
                                    std::string(embedded::dask_client()),
                                    scheduler,
                                    folder,
                                    own_program()};
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  std::list<Child> client;
  client.emplace_back([&](const Wire& wire) {
    dup2(wire.socket(), STDOUT_FILENO);
    execvp(pointers[0], pointers.data());
    _exit(kCannotRun);
  });
  size_t done = 0;
  for (std::vector<std::string> lines; wait_for_any(client)->wire.receive(lines); lines.clear()) {
    for (const std::string& line : lines) {
      const size_t space = line.find(' ');
      require(!line.starts_with("error "), "--scheduler {}: {}", scheduler, line.substr(space + 1));
      const auto point = static_cast<size_t>(parse_integer(line.substr(0, space)).value_or(-1));
      const std::optional<PointResult> result = PointResult::parse(line.substr(space + 1));
      if (point >= count || !result) continue;
      sink(point, *result);
      ++done;
    }
  }
  const int status = client.front().end();
  require(!WIFEXITED(status) || WEXITSTATUS(status) != kCannotRun,
          "--scheduler: cannot run {}; set TILECAST_PYTHON to a Python that has dask[distributed]", words[0]);
  require(done == count, "--scheduler {}: the Dask client ended {}; run the sweep again to go on", scheduler,
          ending_text(status));
}

}  // namespace tilecast
