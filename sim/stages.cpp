#include "sim/stages.hpp"

#include <cstring>
#include <map>

#include "program/model/pacing.hpp"
#include "program/model/reload.hpp"
#include "sim/advice.hpp"
#include "sim/power_meter.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

/// The host's memory during one batch. It holds spills, and outputs of which later stages make more channels.
class BatchMemory final : public HostValues {
 public:
  BatchMemory(const Program& program, HostValues& host, int64_t first_frame)
      : program_(program), host_(host), first_frame_(first_frame) {
    for (size_t stage = 0; stage < program.stages.size(); ++stage) {
      for (const HostInput& input : program.stages[stage].inputs) {
        if (input.tensor.spill) last_stage_[name_of(input.tensor)] = stage;
      }
      for (const HostOutput& output : program.stages[stage].outputs)
        last_stage_[name_of(output.tensor)] = stage;
    }
  }

  void enter(size_t stage) {
    stage_ = stage;
    std::erase_if(held_, [&](const auto& entry) { return last_stage_.at(entry.first.second) < stage; });
  }

  Tensor provide(int64_t frame, const HostTensor& tensor) override {
    return tensor.spill ? held_.at({frame, name_of(tensor)}) : host_.provide(first_frame_ + frame, tensor);
  }

  void accept(int64_t frame, const HostTensor& tensor, Tensor pixels) override {
    const auto [entry, is_new] = held_.try_emplace({frame, name_of(tensor)}, pixels);
    if (!is_new) add_channels(entry->second, pixels, tensor);
    if (!tensor.spill && last_stage_.at(name_of(tensor)) == stage_)
      host_.accept(first_frame_ + frame, tensor, entry->second);
  }

  void finish(int64_t frame) override {
    if (stage_ + 1 == program_.stages.size()) host_.finish(first_frame_ + frame);
  }

 private:
  using Name = std::pair<bool, int64_t>;
  static Name name_of(const HostTensor& tensor) {
    return {tensor.spill.has_value(), tensor.spill.value_or(tensor.value.value)};
  }

  /// Copies the channels that this stage sends.
  void add_channels(Tensor& whole, const Tensor& part, const HostTensor& tensor) const {
    const int64_t element = element_bytes(tensor.stream.element);
    std::byte* const to = whole.writable_bytes().data();
    for (const HostOutput& output : program_.stages[stage_].outputs) {
      if (name_of(output.tensor) != name_of(tensor)) continue;
      for (const Inlet& inlet : output.port.inlets) {
        const Flow& flow = program_.stages[stage_].flows[inlet.flow];
        for (int64_t index = 0; index < flow.pixels_per_frame(); ++index) {
          for (const Copy& copy : inlet.copies) {
            const int64_t offset = (flow.pixels.member(index) * tensor.stream.channels + copy.to) * element;
            std::memcpy(to + offset, part.bytes().data() + offset, copy.count * element);
          }
        }
      }
    }
  }

  const Program& program_;
  HostValues& host_;
  int64_t first_frame_;
  size_t stage_ = 0;
  std::map<Name, size_t> last_stage_;
  std::map<std::pair<int64_t, Name>, Tensor> held_;
};

void add_flits(PortFlits& total, const PortFlits& more) {
  total.out.resize(more.out.size());
  total.injected.resize(more.out.size());
  std::ranges::transform(total.out, more.out, total.out.begin(), std::plus<>());
  std::ranges::transform(total.injected, more.injected, total.injected.begin(), std::plus<>());
}

void add_batch(Counters& total, const Counters& batch) {
  total.frames += batch.frames;
  total.cycles += batch.cycles;
  add_flits(total.flits, batch.flits);
  total.units.resize(batch.units.size());
  total.flows.resize(batch.flows.size());
  for (const UnitId id : batch.units.ids()) {
    UnitCounters& a = total.units[id];
    const UnitCounters& b = batch.units[id];
    a = {.busy_cycles = a.busy_cycles + b.busy_cycles,
         .blocked_cycles = a.blocked_cycles + b.blocked_cycles,
         .windows = a.windows + b.windows,
         .passes = a.passes + b.passes,
         .overflows = a.overflows + b.overflows,
         .widest_sum_bits = std::max(a.widest_sum_bits, b.widest_sum_bits),
         .analog = a.analog + b.analog};
  }
  for (const FlowId id : batch.flows.ids())
    total.flows[id] = {total.flows[id].bytes + batch.flows[id].bytes,
                       total.flows[id].flits + batch.flows[id].flits};
}

struct Batch {
  Counters counters;
  std::vector<StageTiming> stages;
  std::vector<Counters> runs;
  /// Known only without values and without an observer.
  double peak_cycle_pj = 0;
};

class StagedRun {
 public:
  StagedRun(const Program& program, const Progress& progress) : program_(program), progress_(progress) {}

  /// `frames` are this batch's, out of the `all` of its task.
  Batch run(Range frames, std::string_view task, int64_t all, HostValues* values = nullptr,
            Observer* observer = nullptr, Cycle start = 0) {
    const bool is_plain = values == nullptr && observer == nullptr;
    if (is_plain && known_.contains(frames.size())) return known_.at(frames.size());
    std::optional<BatchMemory> memory;
    if (values != nullptr) memory.emplace(program_, *values, frames.begin);
    Batch batch{{frames.size()}};
    PowerMeter meter(program_);
    for (size_t index = 0; index < program_.stages.size(); ++index) {
      const Stage& stage = program_.stages[index];
      const auto report = [&](double sent) {
        const double done =
            (static_cast<double>(index * frames.size()) + sent) / static_cast<double>(program_.stages.size());
        if (progress_) progress_(task, static_cast<double>(frames.begin) + done, all);
      };
      if (memory) memory->enter(index);
      const Cycle reload = reload_of(program_, stage).cycles;
      const Cycle begin = start + batch.counters.cycles;
      const Counters counters = simulate(program_, {.frames = frames.size(),
                                                    .frames_in_flight = frames.size(),
                                                    .values = memory ? &*memory : nullptr,
                                                    .while_sending = report,
                                                    .stage = index,
                                                    .watch_inlets = is_plain,
                                                    .observer = is_plain ? &meter : observer,
                                                    .reload = {begin, begin + reload},
                                                    .first_frame = frames.begin});
      batch.runs.push_back(counters);
      batch.stages.push_back({reload, counters.cycles, find_bottleneck(program_, stage, counters)});
      batch.counters.cycles += reload + counters.cycles;
      add_flits(batch.counters.flits, counters.flits);
      batch.counters.units.insert(batch.counters.units.end(), counters.units.begin(), counters.units.end());
      batch.counters.flows.insert(batch.counters.flows.end(), counters.flows.begin(), counters.flows.end());
    }
    batch.peak_cycle_pj = meter.peak_cycle_pj();
    if (is_plain) known_[frames.size()] = batch;
    return batch;
  }

  /// The frames that were asked for, batch by batch. A batch starts no sooner than `paced` cycles for each
  /// frame before it.
  Counters run_all(int64_t frames, HostValues* values, Observer* observer, Cycle paced) {
    Counters total;
    const int64_t size = program_.arch.mapping.batch;
    for (int64_t first = 0; first < frames; first += size) {
      total.cycles = std::max(total.cycles, first * paced);
      add_batch(total,
                run({first, std::min(frames, first + size)}, "frames", frames, values, observer, total.cycles)
                    .counters);
    }
    return total;
  }

 private:
  const Program& program_;
  const Progress& progress_;
  /// Every batch starts on an empty chip, so its cycles depend only on how many frames it has.
  std::map<int64_t, Batch> known_;
};

/// Programming the weights, or else the part of any stage that works longest.
SteadyState steady_state(const Batch& batch) {
  const auto frames = static_cast<double>(batch.counters.frames);
  SteadyState steady{.interval_cycles = ceil_div(batch.counters.cycles, batch.counters.frames),
                     .settled = true,
                     .bottleneck = {.kind = BottleneckKind::kHost,
                                    .name = "programming the weights of each stage",
                                    .utilization = 0,
                                    .cycles_per_frame = 0,
                                    .advice = kReloadAdvice},
                     .peak_cycle_pj = batch.peak_cycle_pj};
  Bottleneck& worst = steady.bottleneck;
  for (const StageTiming& stage : batch.stages)
    worst.cycles_per_frame += static_cast<double>(stage.reload_cycles) / frames;
  for (size_t index = 0; index < batch.stages.size(); ++index) {
    const Bottleneck& own = batch.stages[index].bottleneck;
    if (own.cycles_per_frame > worst.cycles_per_frame)
      worst = {.kind = own.kind,
               .name = fmt::format("{}, in stage {}", own.name, index),
               .utilization = 0,
               .cycles_per_frame = own.cycles_per_frame,
               .advice = own.advice};
  }
  worst.utilization = std::min(1.0, worst.cycles_per_frame / static_cast<double>(steady.interval_cycles));
  return steady;
}

}  // namespace

Counters run_stages(const Program& program, int64_t frames, HostValues& values, const Progress& progress) {
  return StagedRun(program, progress).run_all(frames, &values, nullptr, 0);
}

Measurements measure_stages(const Program& program, int64_t frames, HostValues* values,
                            const Progress& progress, Observer* observer) {
  const int64_t size = program.arch.mapping.batch;
  StagedRun staged(program, progress);
  const Batch batch = staged.run({0, size}, "interval", size);
  const Cycle paced = paced_cycles(program, batch.counters);
  Measurements result{staged.run_all(frames, values, observer, paced)};
  result.latency_cycles = staged.run({0, 1}, "latency", 1).counters.cycles;
  result.steady = steady_state(batch);
  // A batch's time is exact, so no jitter is allowed for.
  if (paced >= result.steady.interval_cycles) hold_to_pace(result.steady, program.arch, paced);
  result.sample = batch.counters;
  result.stages = batch.stages;
  result.busy_runs = batch.runs;
  return result;
}

}  // namespace tilecast
