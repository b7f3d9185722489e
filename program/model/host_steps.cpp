#include "program/model/host_steps.hpp"

#include <set>

#include "support/error.hpp"

namespace tilecast {
namespace {

Cycle cycles_for(int64_t operations, const Arch& arch) {
  const double rate = arch.host_ops_per_cycle();
  // SystemC counts picoseconds in 64 bits.
  constexpr double kLongestUs = 1e10;
  const double cycles = static_cast<double>(operations) / rate;
  require(cycles < kLongestUs * arch.clock_mhz,
          "a host operator would take hours for each frame; raise host.ops_per_cycle");
  return operations == 0 || rate == HostConfig::kFree ? 0 : std::max<Cycle>(1, rounded_up(cycles));
}

}  // namespace

int64_t host_operations(const Graph& host, const Node& node) {
  if (node.host_reason.empty()) return 0;
  int64_t read = 0;
  int64_t written = 0;
  for (const ValueId input : host.variable_inputs(node)) read += host.values[input].type.count();
  for (const auto& output : node.outputs) written += output ? host.values[*output].type.count() : 0;
  return std::max({2 * node.macs, read, written});
}

int64_t host_operations(const Program& program) {
  int64_t sum = 0;
  for (const Node& node : program.host.nodes) sum += host_operations(program.host, node);
  return sum;
}

Cycle host_cycles(const Program& program) {
  Cycle sum = 0;
  for (const Node& node : program.host.nodes) sum += host_cycles(program, node);
  return sum;
}

Cycle host_cycles(const Program& program, const Node& node) {
  return cycles_for(host_operations(program.host, node), program.arch);
}

void require_host_macs(const Program& program) {
  require(
      program.arch.host_ops_per_cycle() == HostConfig::kFree || program.host_macs == 0 ||
          std::ranges::any_of(program.host.nodes, [](const Node& node) { return node.macs > 0; }),
      "the program is from before the host took time; run `map` again, or set host.ops_per_cycle to free");
}

Precedence::Precedence(const Program& program) {
  const Graph& host = program.host;
  IdVector<ValueId, std::set<size_t>> behind(host.values.size());
  std::map<int64_t, std::set<size_t>> spills;
  const auto milestones_of = [&](const HostTensor& tensor) -> std::set<size_t>& {
    return tensor.spill ? spills[*tensor.spill] : behind[tensor.value];
  };
  for (const Stage& stage : program.stages) {
    first_output.push_back(first_step);
    for (const HostOutput& output : stage.outputs) milestones_of(output.tensor).insert(first_step++);
  }
  for (const Node& node : host.nodes) {
    if (called_graph(node)) continue;
    std::set<size_t> after;
    for (const ValueId input : host.variable_inputs(node))
      after.insert(behind[input].begin(), behind[input].end());
    const int64_t operations = host_operations(host, node);
    if (const Cycle cycles = cycles_for(operations, program.arch); cycles > 0) {
      steps.push_back(
          {.node = &node, .operations = operations, .cycles = cycles, .after = {after.begin(), after.end()}});
      after = {first_step + steps.size() - 1};
    }
    for (const auto& output : node.outputs) {
      if (output) behind[*output] = after;
    }
  }
  for (const Stage& stage : program.stages) {
    const size_t own = first_output[inputs.size()];
    std::vector<Milestones>& of_stage = inputs.emplace_back();
    for (const HostInput& input : stage.inputs) {
      const std::set<size_t>& all = milestones_of(input.tensor);
      // This stage and later ones may make other channels of a spill that it reads.
      of_stage.emplace_back(all.begin(), input.tensor.spill ? all.lower_bound(own) : all.end());
    }
  }
}

Precedence::Precedence(const Program& program, size_t stage)
    : first_output(program.stages.size()),
      inputs(program.stages.size()),
      first_step(program.stages[stage].outputs.size()) {
  for (const HostInput& input : program.stages[stage].inputs)
    inputs[stage].emplace_back(input.after.begin(), input.after.end());
}

}  // namespace tilecast
