// A random small graph on a random chip gives what `infer` does, and never stalls.
#include <cmath>
#include <set>

#include "arch/cost/crossbar.hpp"
#include "mapper/noc_mapper/buffers.hpp"
#include "program/io/program_file.hpp"
#include "program/model/bound.hpp"
#include "program/model/loads.hpp"
#include "program/model/pacing.hpp"
#include "report/analysis.hpp"
#include "report/die_figures.hpp"
#include "sim/steady_run.hpp"
#include "tests/support/net.hpp"
#include "tests/support/random_chip.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// Adds one operator to any of the values so far, so that paths part and join at random.
class RandomGraph {
 public:
  explicit RandomGraph(Net& net) : net_(net), random_(net.random()) {
    values_ = {net.round(net.input(
        {random_.between(1, 2), random_.between(1, 9), random_.between(1, 8), random_.between(1, 8)}))};
    for (int64_t count = random_.between(2, 9); count > 0; --count)
      values_.push_back(grow(random_.below(2) == 0 ? values_.back() : any()));
  }

  std::vector<ValueId> outputs() { return {values_.back(), net_.conv(any(), 3)}; }

 private:
  ValueId any() { return values_[random_.below(std::ssize(values_))]; }

  ValueId rounded(ValueId x, float scale = 1) {
    const bool is_signed = random_.below(2) == 0;
    const int zero = is_signed ? -4 : 131;
    const CodeRange narrow{zero - static_cast<int32_t>(random_.below(20)),
                           zero + static_cast<int32_t>(random_.between(1, 40))};
    return net_.round(x, scale * static_cast<float>(0.7 + random_.unit()), zero,
                      is_signed ? DType::kInt8 : DType::kUint8,
                      random_.below(3) == 0 ? std::optional(narrow) : std::nullopt);
  }

  /// Another value with the same pixels.
  ValueId partner(ValueId x) {
    const ValueId other = any();
    const Shape a = net_.shape_of(x);
    const Shape b = net_.shape_of(other);
    return a[2] == b[2] && a[3] == b[3] ? other : net_.conv(x, 2, 3);
  }

  ValueId grow(ValueId x) {
    const Shape shape = net_.shape_of(x);
    const Attributes pool = {{"kernel_shape", ints_attribute({3, 2})},
                             {"strides", ints_attribute({random_.between(1, 3), 1})},
                             {"auto_pad", "SAME_LOWER"}};
    switch (random_.below(20)) {
      case 0: return net_.conv(x, shape[1] * random_.between(1, 2), 3, 1, shape[1]);
      case 1: return rounded(net_.op("MaxPool", {x}, pool));
      case 2: return rounded(net_.op("AveragePool", {net_.op("LeakyRelu", {x})}, pool));
      case 3:
        return rounded(
            net_.op(random_.below(2) == 0 ? "Add" : "Sub", {x, net_.conv(partner(x), shape[1], 3)}));
      case 4: return rounded(net_.op("Concat", {partner(x), x}, {{"axis", int_attribute(1)}}));
      case 5:
        return rounded(net_.op("Mul", {x, net_.conv(rounded(net_.op("GlobalAveragePool", {x})), shape[1])}),
                       20);
      case 6:
        return net_.op("Resize",
                       {x, std::nullopt, net_.constant(floats({4}, {1, 1, shape[2] < 6 ? 2.5F : 0.5F, 1}))});
      case 7: return rounded(net_.op("Softmax", {x}), 0.01F);
      case 8:
        return net_.op("Slice", {x, net_.ints({-1}), net_.ints({-99}), net_.ints({1}), net_.ints({-2})});
      case 9: return net_.op("Unsqueeze", {net_.dense(net_.op("Flatten", {x}), 5), net_.ints({2, 3})});
      case 10:
        return net_.op("Pad", {x, net_.ints({0, 0, 1, 0, 0, 0, 0, 1})},
                       {{"mode", random_.below(2) == 0 ? "edge" : "constant"}});
      case 11: return net_.round(net_.op("Softmax", {x}, {{"axis", int_attribute(1)}}), 0x1p-8F, -128);
      case 12: {
        const int32_t top = CodeRange::of(random_.between(2, 7), true).high;
        return rounded(
            net_.op("Conv", {x, net_.weights({random_.between(1, 30), shape[1], 1, 1}, {},
                                             0.5F / static_cast<float>(top), 0, CodeRange{-top, top})}));
      }
      case 13:
        return rounded(net_.op("Slice", {x, net_.ints({shape[2] / 2, 0}), net_.ints({99, (shape[3] + 1) / 2}),
                                         net_.ints({2, 3})}));
      case 14:
        return rounded(
            net_.op("Concat", {x, net_.conv(x, shape[1])}, {{"axis", int_attribute(random_.between(2, 3))}}));
      case 15:
        return rounded(net_.op(
            "Resize", {x, std::nullopt, net_.constant(floats({4}, {1, 1, 1.5F, shape[3] < 6 ? 2 : 0.5F}))},
            {{"mode", random_.below(2) == 0 ? "linear" : "cubic"}}));
      // With no rounding before it, the table is a fine one.
      case 16:
        return rounded(net_.op("Tanh", {net_.op("Conv", {x, net_.weights({4, shape[1], 1, 1}, {}, 1e-4F)})}),
                       0.01F);
      case 17: {
        const ValueId volume = net_.op("Unsqueeze", {x, net_.ints({4})});
        const ValueId product = net_.op("Conv", {volume, net_.weights({3, shape[1], 2, 3, 1}, {}, 2e-3F)},
                                        {{"auto_pad", "SAME_UPPER"}});
        return net_.op("Squeeze", {rounded(product), net_.ints({4})});
      }
      default: return net_.conv(x, random_.between(1, 12), random_.between(1, 4), random_.between(1, 3));
    }
  }

  Net& net_;
  Random& random_;
  std::vector<ValueId> values_;
};

/// No two rectangles of weights overlap or leave their crossbar, and no dead tile is used.
bool weights_lie_apart(const Stage& stage, const Arch& arch, const Floor& floor) {
  std::set<std::tuple<Position, int64_t, int64_t>> cells;
  for (const Unit& unit : stage.units) {
    if (floor.dead[floor.mesh.index(unit.position)]) return false;
    if (unit.runs_on.is_engine) continue;
    const TileConfig& tile = arch.tile_of(unit.runs_on.type);
    const int64_t end_row = unit.corner.y + (unit.matrix ? unit.matrix->rows() * unit.copies : 0);
    const int64_t columns = columns_taken(tile.array, unit.channels.size() * unit.copies,
                                          unit.matrix ? unit.matrix->weight_codes.bits() : 8);
    for (int64_t row = unit.corner.y; row < end_row; ++row) {
      for (int64_t column = unit.corner.x; column < unit.corner.x + columns; ++column) {
        if (row >= tile.rows || column >= tile.cols || !cells.emplace(unit.position, row, column).second)
          return false;
      }
    }
  }
  return true;
}

class RandomModel : public testing::TestWithParam<int> {};

TEST_P(RandomModel, RunsAsInferDoes) {
  for (int i = 0; i < seeds_per_part(); ++i) {
    const int seed = GetParam() + 4 * i;
    SCOPED_TRACE(seed);
    Net net(seed);
    const std::vector<ValueId> outputs = RandomGraph(net).outputs();
    const Arch arch = random_chip(net.random());
    Program program = decode_program(encode_program(net.map(outputs, arch)));
    // Half of them run with the least buffers that the mapper holds to be enough.
    for (Stage& stage : program.stages) {
      ASSERT_TRUE(weights_lie_apart(stage, arch, floor_of(arch, program.mesh)));
      if (i % 2 == 0) grow_until_live(stage, Dataflow(stage));
    }
    const std::vector<Tensors> frames = {net.random_inputs(), net.random_inputs(), net.random_inputs()};
    const Model model = net.convert(outputs);
    int64_t checked = 0;
    const FrameIo io{[&](int64_t frame) { return frames[frame]; },
                     [&](int64_t frame, const Tensors& results) {
                       checked += results == infer(model, frames[frame], arch.tile.requant) ? 1 : 0;
                     }};
    const Measurements measured = run_program(program, 3, io);
    const Counters& with_values = measured.run;
    ASSERT_EQ(checked, 3);
    ASSERT_LE(interval_bound(program).cycles, measured.steady.interval_cycles);
    const Analysis analysis(program, &measured);
    const Costs& costs = analysis.costs;
    DieFigures all{.power_w = 0};
    for (const DieFigures& die : die_figures(analysis))
      all = {.area_mm2 = all.area_mm2 + die.area_mm2,
             .power_w = all.power_w.value_or(0) + die.power_w.value_or(0)};
    ASSERT_NEAR(all.area_mm2 / costs.area_mm2.total(), 1, 1e-9);
    ASSERT_NEAR(all.power_w.value_or(0) / costs.power_w, 1, 1e-9);
    ASSERT_LE(costs.achieved.tops, costs.peak.tops);
    ASSERT_TRUE(std::isfinite(costs.peak_power_w + costs.area_mm2.total()) && costs.power_w > 0);
    // A rate or a cap either holds or is a problem.
    if (target_problems(program, measured).empty()) {
      ASSERT_LE(costs.power_w, arch.mapping.power_w.value_or(HUGE_VAL));
      ASSERT_GE(arch.clock_mhz * 1e6 / static_cast<double>(measured.steady.interval_cycles),
                arch.mapping.frames_per_second.value_or(0));
    }
    if (i % 3 != 0) continue;
    const Counters without = run_program(program, 3, std::nullopt).run;
    ASSERT_EQ(with_values.cycles, without.cycles);
    ASSERT_EQ(with_values.flits.out, without.flits.out);
  }
}

/// A run ends with its last output, so the last frame's work may be unfinished. That of the others is done.
TEST_P(RandomModel, KeepsToThePerformanceModel) {
  constexpr int64_t kFrames = 12;
  for (int i = 0; i < seeds_per_part() / 2; ++i) {
    const int seed = GetParam() + 4 * i;
    SCOPED_TRACE(seed);
    Net net(seed);
    const std::vector<ValueId> outputs = RandomGraph(net).outputs();
    const Program program = net.map(outputs, random_chip(net.random()));
    for (size_t index = 0; index < program.stages.size(); ++index) {
      const Stage& stage = program.stages[index];
      const Counters run = simulate(program, {.frames = kFrames, .stage = index});
      ASSERT_GE(run.cycles,
                (kFrames - 1) *
                    stage_load(stage, program.arch, floor_of(program.arch, program.mesh).topology).pace());
      for (const UnitId id : stage.units.ids()) {
        const EngineCycles work = engine_cycles(UnitShape::of(stage.units[id]), program.arch);
        const double busy = std::max(work.crossbar, work.vector);
        ASSERT_GE(run.units[id].busy_cycles, (kFrames - 1) * busy);
        // A read that is not full takes as long as one that is.
        ASSERT_LE(run.units[id].busy_cycles, std::round(kFrames * busy * stage.units[id].copies));
      }
      for (const LinkLoad& link : link_loads(stage, program.arch.noc)) {
        const int32_t port = link.mesh * program.mesh.routers() * kSides +
                             program.mesh.port_index(link.at.router, link.at.side);
        ASSERT_GE((link.is_injection ? run.flits.injected : run.flits.out)[port], (kFrames - 1) * link.flits);
      }
    }
  }
}

TEST_P(RandomModel, HasTheSameIntervalIfThatIsMeasuredBesideTheLatency) {
  for (int i = 0; i < seeds_per_part(); ++i) {
    const int seed = GetParam() + 4 * i;
    SCOPED_TRACE(seed);
    Net net(seed);
    const std::vector<ValueId> outputs = RandomGraph(net).outputs();
    const Program program = net.map(outputs, random_chip(net.random()));
    if (program.stages.empty() || takes_turns(program)) continue;
    SteadyRunAside aside(program);
    const LoneFrame lone(program, simulate(program, {.frames_in_flight = 1, .all_stages = true}));
    aside.give(lone);
    const SteadyRun after = find_steady_state(program, lone, 0, {});
    const SteadyRun beside = aside.wait({});
    ASSERT_EQ(beside.steady.interval_cycles, after.steady.interval_cycles);
    ASSERT_EQ(beside.steady.energy_curve.pj, after.steady.energy_curve.pj);
    ASSERT_EQ(beside.busy.flits.out, after.busy.flits.out);
    ASSERT_EQ(beside.busy.most_held, after.busy.most_held);
  }
}

INSTANTIATE_TEST_SUITE_P(Part, RandomModel, testing::Range(0, 4));

}  // namespace
}  // namespace tilecast::test
