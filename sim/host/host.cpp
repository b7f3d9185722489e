#include "sim/host/host.hpp"

#include <algorithm>

namespace tilecast {

Host::Host(const Program& program, Precedence precedence, const SimulationOptions& options, int64_t batch,
           Alarm& alarm)
    : precedence_(std::move(precedence)),
      options_(options),
      batch_(batch),
      alarm_(alarm),
      passed_(precedence_.first_step + precedence_.steps.size()) {
  if (options.values != nullptr && options.all_stages && program.stages.size() > 1)
    held_.emplace(program, *options.values);
}

void Host::collect(size_t stage, StageEdge& edge, int64_t first_frame, Cycle now) {
  const Stage& own = edge.simulated().stage;
  for (size_t output = 0; output < own.outputs.size(); ++output) {
    while (edge.has_frame(output, now)) {
      const int64_t frame = first_frame + edge.collected(output);
      Tensor pixels = edge.collect(output);
      passed_[precedence_.first_output[stage] + output] = frame + 1;
      if (!edge.gives_values(output)) continue;
      if (held_) {
        held_->accept(frame, own, own.outputs[output], pixels);
      } else {
        options_.values->accept(frame, own.outputs[output].tensor, std::move(pixels));
      }
    }
  }
}

bool Host::end_frame(Cycle now) {
  if (step_ && step_end_ <= now) {
    ++passed_[precedence_.first_step + *step_];
    step_.reset();
  }
  if (std::ranges::min(passed_) == frames_done_) return false;
  if (options_.values != nullptr) options_.values->finish(frames_done_);
  ++frames_done_;
  return true;
}

int64_t Host::frames_past(const Milestones& milestones) const {
  int64_t frames = frames_started_;
  for (const size_t milestone : milestones) frames = std::min(frames, passed_[milestone]);
  return frames;
}

void Host::work(Cycle now) {
  frames_started_ = std::min(options_.frames, frames_done_ + options_.frames_in_flight);
  if (options_.prompt_frames > 0)
    frames_started_ = std::min(frames_started_, std::max(options_.prompt_frames, frames_done_ + 1));
  if (const Cycle gap = options_.paced_cycles * batch_; gap > 0) {
    const int64_t batches = sending_cycle(now) / gap + 1;
    if (batches * batch_ < frames_started_) alarm_.ring(std::max<Cycle>(1, batches * gap - 1));
    frames_started_ = std::min(frames_started_, batches * batch_);
  }
  if (step_) return alarm_.ring(step_end_);
  int64_t oldest = INT64_MAX;
  for (size_t step = 0; step < precedence_.steps.size(); ++step) {
    const int64_t frame = passed_[precedence_.first_step + step];
    if (frame >= std::min(oldest, frames_past(precedence_.steps[step].after))) continue;
    oldest = frame;
    step_ = step;
  }
  if (!step_) return;
  const Precedence::Step& step = precedence_.steps[*step_];
  step_end_ = now + step.cycles;
  alarm_.ring(step_end_);
  if (options_.observer != nullptr)
    options_.observer->host_work(*step.node, step.operations, {now, step_end_}, oldest);
}

void Host::offer(size_t stage, StageEdge& edge, int64_t first_frame, Cycle now) {
  const std::vector<HostInput>& inputs = edge.simulated().stage.inputs;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const int64_t frames =
        std::min(edge.simulated().frames, frames_past(precedence_.inputs[stage][input]) - first_frame);
    while (edge.offered(input) < frames) {
      const int64_t frame = first_frame + edge.offered(input);
      const HostTensor& tensor = inputs[input].tensor;
      Tensor pixels;
      if (edge.needs_values(input))
        pixels = held_ ? held_->provide(frame, tensor) : options_.values->provide(frame, tensor);
      edge.offer(input, pixels, sending_cycle(now));
    }
  }
}

}  // namespace tilecast
