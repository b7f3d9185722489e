// Your own module stands in for the tile that holds some rows of the built-in example's classifier.
#include <algorithm>
#include <iostream>

#include "driver/pipeline.hpp"
#include "sim/chip_module.hpp"

namespace {

using tilecast::FlowId;
using tilecast::Stage;
using tilecast::UnitId;

/// One row of multipliers. The classifier's one window is the whole map, so each pixel is one of its taps.
class RowEngine final : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(RowEngine);
  RowEngine(const sc_core::sc_module_name& name, const Stage& stage, UnitId unit, double row_ns)
      : sc_module(name),
        matrix_(stage.units[unit].matrix.value_or(tilecast::Matrix())),
        input_(stage.flows[stage.units[unit].ports[0].inlets[0].flow]),
        row_ns_(row_ns) {
    for (const FlowId id : stage.flows.ids()) {
      if (stage.flows[id].source == unit) output_ = id;
    }
    SC_THREAD(run);
  }

  int64_t rows() const { return matrix_.rows(); }

  sc_core::sc_port<tilecast::TilePort> mesh{"mesh"};

 private:
  /// A packet may end within a pixel, or hold several.
  std::vector<std::byte> next_pixel() {
    while (std::ssize(waiting_) < input_.pixel_bytes()) {
      if (const std::optional<tilecast::TilePacket> packet = mesh->receive()) {
        waiting_.insert(waiting_.end(), packet->bytes.begin(), packet->bytes.end());
      } else {
        wait(mesh->packet_waits());
      }
    }
    std::vector<std::byte> pixel(waiting_.begin(), waiting_.begin() + input_.pixel_bytes());
    waiting_.erase(waiting_.begin(), waiting_.begin() + input_.pixel_bytes());
    return pixel;
  }

  void add_products(std::vector<int32_t>& sums, int64_t tap, const std::vector<std::byte>& pixel) {
    const std::byte* weight = matrix_.weights.bytes().data();
    for (const tilecast::RowRun& run : matrix_.runs) {
      if (run.tap != tap) {
        weight += run.channels.size() * matrix_.row_width();
        continue;
      }
      for (int64_t channel = run.channels.begin; channel < run.channels.end; ++channel) {
        const auto input = static_cast<int8_t>(pixel[channel - input_.channels.begin]);
        for (size_t lane = 0; lane < sums.size(); ++lane)
          sums[lane] += input * (static_cast<int8_t>(*weight++) - matrix_.zero_points[lane]);
        wait(row_ns_, sc_core::SC_NS);
      }
    }
  }

  void run() {
    for (;;) {
      std::vector<int32_t> sums(matrix_.row_width());
      for (int64_t pixel = 0; pixel < input_.pixels_per_frame(); ++pixel)
        add_products(sums, input_.number_of(pixel), next_pixel());
      mesh->send(output_, std::as_bytes(std::span(sums)));
    }
  }

  tilecast::Matrix matrix_;
  const tilecast::Flow& input_;
  FlowId output_;
  double row_ns_;
  std::vector<std::byte> waiting_;
};

}  // namespace

/// Its argument is the nanoseconds that a row takes.
int sc_main(int argc, char** argv) {
  const tilecast::Arch arch = tilecast::load_chip("baseline", {});
  const tilecast::Workload workload = tilecast::load_workload(std::nullopt, {}, {});
  std::vector<std::string> notes;
  const tilecast::Program program = tilecast::map_model(workload.converted.model, arch, notes);
  const Stage& stage = program.stages.front();
  // The last unit that adds no other unit's sums to its own.
  UnitId last(stage.units.size() - 1);
  while (stage.units[last].ports.size() > 1) last = UnitId(last.value - 1);
  const tilecast::Position place = stage.units[last].position;
  tilecast::ChipModule chip("chip", program, {.tiles = {place}});
  RowEngine engine("engine", stage, last, argc > 1 ? std::stod(argv[1]) : 1);
  engine.mesh.bind(chip.tile_port(place));

  std::vector<float> scores;
  const auto values = tilecast::host_values(
      chip.program(),
      {.inputs = [&](int64_t frame) { return workload.feeds.frame(frame); },
       .outputs = [&](int64_t /*frame*/,
                      const tilecast::Tensors& outputs) { scores = outputs[0].to<float>(); }});
  chip.start(1, values.get());
  sc_core::sc_start();
  std::cout << chip.counters().cycles << " cycles, " << engine.rows() << " rows, scores";
  for (const float score : scores) std::cout << ' ' << score;
  std::cout << '\n';
  return 0;
}
