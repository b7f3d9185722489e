#include "driver/host_runner.hpp"

#include <map>

#include "ops/executor.hpp"
#include "program/model/host_steps.hpp"
#include "program/model/pacing.hpp"
#include "sim/advice.hpp"

namespace tilecast {
namespace {

class HostGraphRunner final : public HostValues {
 public:
  HostGraphRunner(const Graph& graph, FrameIo io) : graph_(graph), executor_(graph), io_(std::move(io)) {}

  Tensor provide(int64_t frame, const HostTensor& tensor) override {
    return to_stream(open(frame).get(tensor.value), tensor.channel_axis, tensor.stream.element);
  }
  void accept(int64_t frame, const HostTensor& tensor, Tensor pixels) override {
    open(frame).set(tensor.value,
                    from_stream(pixels, graph_.values[tensor.value].stored_type(), tensor.channel_axis));
  }
  void finish(int64_t frame) override {
    io_.outputs(frame, open(frame).outputs());
    frames_.erase(frame);
  }

 private:
  Executor::Frame& open(int64_t frame) {
    const auto found = frames_.find(frame);
    return found != frames_.end() ? found->second
                                  : frames_.try_emplace(frame, executor_, io_.inputs(frame)).first->second;
  }

  const Graph& graph_;
  Executor executor_;
  FrameIo io_;
  std::map<int64_t, Executor::Frame> frames_;
};

}  // namespace

Measurements run_program(const Program& program, int64_t frames, const std::optional<FrameIo>& io,
                         const Progress& progress, Observer* observer,
                         const std::optional<SteadyRun>& trial) {
  require(!io || program.no_values_reason.empty(),
          "the program gives no values, because {}; use --timing-only", program.no_values_reason);
  std::optional<HostGraphRunner> host;
  if (io) host.emplace(program.host, *io);
  if (!program.stages.empty())
    return measure(program, frames, host ? &*host : nullptr, progress, observer, trial);
  for (int64_t frame = 0; host && frame < frames; ++frame) host->finish(frame);
  const Cycle cycles = host_cycles(program);
  const Culprit::Part part = cycles > 0 ? Culprit::Part::kHostWork : Culprit::Part::kNone;
  Measurements measured{.run = {.frames = frames},
                        .latency_cycles = cycles,
                        .steady = {.interval_cycles = cycles,
                                   .settled = true,
                                   .bottleneck = {.kind = BottleneckKind::kHost,
                                                  .name = "the host, which runs the whole model",
                                                  .utilization = cycles > 0 ? 1.0 : 0.0,
                                                  .cycles_per_frame = static_cast<double>(cycles),
                                                  .advice = general_advice(part),
                                                  .culprit = {.part = part}}},
                        .sample = {.frames = 1, .cycles = cycles}};
  if (cycles > 0) hold_to_pace(measured.steady, program.arch, paced_cycles(program, measured.sample));
  measured.run.cycles = (frames - 1) * measured.steady.interval_cycles + cycles;
  return measured;
}

std::unique_ptr<HostValues> host_values(const Program& program, FrameIo io) {
  return std::make_unique<HostGraphRunner>(program.host, std::move(io));
}

Counters compute_frames(const Program& program, int64_t frames, const FrameIo& io, const Progress& progress) {
  if (program.stages.empty() || !program.no_values_reason.empty())
    return run_program(program, frames, io).run;
  HostGraphRunner host(program.host, io);
  return measure_run(program, frames, host, progress);
}

Cycle run_frames(const Program& program, const std::vector<Tensors>& inputs, std::vector<Tensors>& outputs) {
  outputs.assign(inputs.size(), {});
  const FrameIo io{[&](int64_t frame) { return inputs[frame]; },
                   [&](int64_t frame, const Tensors& made) { outputs[frame] = made; }};
  return compute_frames(program, std::ssize(inputs), io).cycles;
}

}  // namespace tilecast
