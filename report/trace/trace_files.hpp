// The two formats of a trace. Both hold only what has not yet been written.
#pragma once

#include <exception>
#include <map>
#include <queue>

#include "report/figures.hpp"
#include "report/file_sink.hpp"

namespace tilecast {

/// Writes in large pieces. A failure waits for `close`, since a simulation must not be thrown through.
class TraceFile {
 public:
  TraceFile(std::string name, FileSink sink) : name_(std::move(name)), sink_(std::move(sink)) {}

  void add(std::string_view text);
  void close();

 private:
  void flush();

  std::string name_;
  FileSink sink_;
  std::string pending_;
  std::exception_ptr failure_;
};

/// The Trace Event Format: a process for each place, and a thread for each of its tracks.
class EventTrace {
 public:
  EventTrace(const FileSink& sink, double clock_mhz);

  void name_process(int64_t process, const std::string& name);
  void label_process(int64_t process, const std::string& label);
  void name_track(int64_t process, int64_t track, const std::string& name);
  /// `quoted` is a JSON string. A span that continues the track's last one is joined to it.
  void add_span(int64_t process, int64_t track, Range cycles, const std::string& quoted,
                std::string_view detail, int64_t number);
  /// A counter of that process has this value from that cycle on.
  void add_level(int64_t process, const std::string& name, Cycle cycle, double value);
  void close();

 private:
  struct Span {
    Range cycles;
    std::string quoted;
    std::string_view detail;
    int64_t number = 0;
  };
  void write(int64_t process, int64_t track, const Span& span);

  TraceFile file_;
  double clock_mhz_;
  std::map<std::pair<int64_t, int64_t>, Span> open_;
};

/// A value change dump (IEEE 1364). Changes may be given ahead of their time, in any order.
class Waveform {
 public:
  Waveform(const FileSink& sink, double clock_mhz, Range cycles);

  void begin_scope(const std::string& name);
  /// Signals are numbered in the order of their declarations.
  size_t declare(std::string_view name, int bits);
  void end_scope();
  void end_declarations();

  /// Adds `amount` to a signal from that cycle on.
  void change(size_t signal, Cycle cycle, int64_t amount) { coming_.push({cycle, signal, amount}); }
  /// No later call will change anything before this cycle.
  void write_before(Cycle cycle);
  void close();

 private:
  struct Signal {
    int bits = 1;
    int64_t value = 0;
    int64_t written = 0;

    /// A wire is high for as long as anything holds it up.
    int64_t shown() const { return bits == 1 ? std::min<int64_t>(value, 1) : value; }
  };
  struct Change {
    Cycle cycle;
    size_t signal;
    int64_t amount;
    auto operator<=>(const Change&) const = default;
  };
  void write_time(Cycle cycle);
  void write_value(size_t signal);
  void start();

  TraceFile file_;
  double clock_mhz_;
  Range cycles_;
  bool started_ = false;
  Cycle written_cycle_ = -1;
  std::vector<Signal> signals_;
  std::priority_queue<Change, std::vector<Change>, std::greater<>> coming_;
  std::vector<size_t> touched_;
};

std::string json_string(const std::string& text);

}  // namespace tilecast
