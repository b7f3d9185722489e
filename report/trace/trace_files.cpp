#include "report/trace/trace_files.hpp"

#include <fmt/core.h>

#include <cmath>

#include "report/json/json.hpp"

namespace tilecast {
namespace {

/// In letters only, so that no code looks like a keyword or a time.
std::string signal_code(size_t signal) {
  std::string code;
  do {
    code += static_cast<char>('A' + signal % 26);
    signal /= 26;
  } while (signal > 0);
  return code;
}

/// Perfetto counts whole nanoseconds, so both ends are rounded, and spans that touch still do.
int64_t nanoseconds(Cycle cycle, double clock_mhz) {
  return std::llround(static_cast<double>(cycle) * 1000 / clock_mhz);
}
std::string microseconds_text(int64_t ns) { return fmt::format("{}.{:03}", ns / 1000, ns % 1000); }

}  // namespace

std::string json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void TraceFile::add(std::string_view text) {
  constexpr size_t kPiece = 1 << 20;
  if (pending_.append(text).size() >= kPiece) flush();
}

void TraceFile::flush() {
  try {
    if (!failure_) sink_(name_, pending_);
  } catch (...) {
    failure_ = std::current_exception();
  }
  pending_.clear();
}

void TraceFile::close() {
  flush();
  if (failure_) std::rethrow_exception(failure_);
}

EventTrace::EventTrace(const FileSink& sink, double clock_mhz)
    : file_("trace.json", sink), clock_mhz_(clock_mhz) {
  file_.add(R"({"format": 1, "displayTimeUnit": "ns", "traceEvents": [)"
            "\n"
            R"({"ph":"M","name":"process_name","pid":1,"args":{"name":"chip"}})");
}

void EventTrace::name_process(int64_t process, const std::string& name) {
  file_.add(
      fmt::format(",\n"
                  R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})",
                  process, json_string(name)));
}

void EventTrace::label_process(int64_t process, const std::string& label) {
  file_.add(
      fmt::format(",\n"
                  R"({{"ph":"M","name":"process_labels","pid":{},"args":{{"labels":{}}}}})",
                  process, json_string(label)));
}

void EventTrace::name_track(int64_t process, int64_t track, const std::string& name) {
  file_.add(
      fmt::format(",\n"
                  R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
                  process, track, json_string(name)));
}

void EventTrace::add_span(int64_t process, int64_t track, Range cycles, const std::string& quoted,
                          std::string_view detail, int64_t number) {
  if (cycles.empty()) return;
  Span& last = open_[{process, track}];
  if (last.cycles.end == cycles.begin && last.number == number && last.quoted == quoted) {
    last.cycles.end = cycles.end;
    return;
  }
  write(process, track, last);
  last = {.cycles = cycles, .quoted = quoted, .detail = detail, .number = number};
}

void EventTrace::add_level(int64_t process, const std::string& name, Cycle cycle, double value) {
  file_.add(
      fmt::format(",\n"
                  R"({{"ph":"C","name":"{}","pid":{},"ts":{},"args":{{"value":{:.6g}}}}})",
                  name, process, microseconds_text(nanoseconds(cycle, clock_mhz_)), value));
}

void EventTrace::write(int64_t process, int64_t track, const Span& span) {
  if (span.cycles.empty()) return;
  const int64_t start = nanoseconds(span.cycles.begin, clock_mhz_);
  file_.add(fmt::format(
      ",\n"
      R"({{"ph":"X","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{"cycle":{},"cycles":{},"{}":{}}}}})",
      span.quoted, process, track, microseconds_text(start),
      microseconds_text(nanoseconds(span.cycles.end, clock_mhz_) - start), span.cycles.begin,
      span.cycles.size(), span.detail, span.number));
}

void EventTrace::close() {
  for (const auto& [name, span] : open_) write(name.first, name.second, span);
  file_.add("\n]}\n");
  file_.close();
}

Waveform::Waveform(const FileSink& sink, double clock_mhz, Range cycles)
    : file_("trace.vcd", sink), clock_mhz_(clock_mhz), cycles_(cycles) {
  file_.add("$version tilecast " TILECAST_VERSION " $end\n$timescale 1 ps $end\n");
}

void Waveform::begin_scope(const std::string& name) {
  file_.add(fmt::format("$scope module {} $end\n", name));
}
void Waveform::end_scope() { file_.add("$upscope $end\n"); }
void Waveform::end_declarations() { file_.add("$enddefinitions $end\n"); }

size_t Waveform::declare(std::string_view name, int bits) {
  file_.add(fmt::format("$var wire {} {} {} $end\n", bits, signal_code(signals_.size()), name));
  signals_.push_back({bits});
  return signals_.size() - 1;
}

void Waveform::write_time(Cycle cycle) {
  if (std::exchange(written_cycle_, cycle) != cycle)
    file_.add(fmt::format("#{}\n", std::llround(static_cast<double>(cycle) * 1e6 / clock_mhz_)));
}

void Waveform::write_value(size_t signal) {
  Signal& wire = signals_[signal];
  wire.written = wire.shown();
  file_.add(wire.bits == 1
                ? fmt::format("{}{}\n", wire.shown(), signal_code(signal))
                : fmt::format("b{:b} {}\n", static_cast<uint32_t>(wire.value), signal_code(signal)));
}

void Waveform::start() {
  if (std::exchange(started_, true)) return;
  write_time(cycles_.begin);
  file_.add("$dumpvars\n");
  for (size_t signal = 0; signal < signals_.size(); ++signal) write_value(signal);
  file_.add("$end\n");
}

void Waveform::write_before(Cycle cycle) {
  while (!coming_.empty() && coming_.top().cycle < cycle) {
    const Cycle due = coming_.top().cycle;
    if (due > cycles_.begin) start();
    touched_.clear();
    for (; !coming_.empty() && coming_.top().cycle == due; coming_.pop())
      signals_[touched_.emplace_back(coming_.top().signal)].value += coming_.top().amount;
    for (const size_t signal : touched_) {
      if (!started_ || due >= cycles_.end || signals_[signal].shown() == signals_[signal].written) continue;
      write_time(due);
      write_value(signal);
    }
  }
}

void Waveform::close() {
  write_before(INT64_MAX);
  start();
  file_.close();
}

}  // namespace tilecast
