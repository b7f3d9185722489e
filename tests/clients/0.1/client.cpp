// A user's program, written against release 0.1. It is never edited. Run it in an empty folder, with the
// folder of the Fashion-MNIST example as its argument.
#include <tlm_utils/simple_initiator_socket.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <sstream>

#include "arch/arch.hpp"
#include "arch/cost_table.hpp"
#include "arch/geometry.hpp"
#include "arch/keys.hpp"
#include "driver/cache.hpp"
#include "driver/commands.hpp"
#include "driver/pipeline.hpp"
#include "driver/stored.hpp"
#include "frontend/array_file.hpp"
#include "frontend/converter.hpp"
#include "frontend/feeds.hpp"
#include "frontend/onnx_file.hpp"
#include "frontend/quantizer/annotate.hpp"
#include "frontend/quantizer/calibrate.hpp"
#include "frontend/quantizer/config.hpp"
#include "frontend/quantizer/encoding.hpp"
#include "frontend/quantizer/options.hpp"
#include "frontend/quantizer/quantizer.hpp"
#include "frontend/quantizer/sites.hpp"
#include "ir/analog_counts.hpp"
#include "ir/basics.hpp"
#include "ir/device_graph.hpp"
#include "ir/dtype.hpp"
#include "ir/error.hpp"
#include "ir/graph.hpp"
#include "ir/interrupt.hpp"
#include "ir/matrix.hpp"
#include "ir/pixel_set.hpp"
#include "ir/quantization.hpp"
#include "ir/shape.hpp"
#include "ir/step.hpp"
#include "ir/tensor.hpp"
#include "ir/text.hpp"
#include "ir/window.hpp"
#include "mapper/graph_shaper/graph_shaper.hpp"
#include "ops/opaque.hpp"
#include "program/counters.hpp"
#include "program/dataflow.hpp"
#include "program/observer.hpp"
#include "program/program.hpp"
#include "program/traffic.hpp"
#include "report/diff.hpp"
#include "sim/measure.hpp"
#include "sim/simulate.hpp"
#include "sim/tlm_chip.hpp"

namespace {

using namespace tilecast;
namespace fs = std::filesystem;

constexpr int64_t kFrames = 8;
int checks = 0;
int failures = 0;

void expect(bool holds, const char* claim) {
  ++checks;
  if (holds) return;
  ++failures;
  std::cout << "not true: " << claim << '\n';
}
#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__)

template <class Error, class Work>
bool throws(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return true;
  }
  return false;
}

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

std::string contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// The bytes of the only output in a result's folder.
std::string output_in(const fs::path& folder) {
  return contents(fs::directory_iterator(folder / "outputs")->path());
}

Request request_for(const fs::path& folder) {
  Request request;
  request.folder = folder;
  request.feeds.frames = kFrames;
  return request;
}

class FrameCounter final : public Observer {
 public:
  void begin_stage(const Stage& stage, const Dataflow& dataflow, Range /*reload*/) override {
    EXPECT(dataflow.units.size() == stage.units.size());
  }
  void work(UnitId /*unit*/, Engine engine, Range cycles, int64_t /*frame*/, Cycle /*now*/) override {
    if (engine == Engine::kCrossbar) crossbar_cycles += cycles.size();
  }
  void end_frame(Cycle /*now*/) override { ++frames; }

  int64_t frames = 0;
  Cycle crossbar_cycles = 0;
};

void use_keys() {
  Arch arch = load_chip("baseline", {"noc.link_bits=64"});
  EXPECT(arch.noc.link_bits == 64 && arch.name == "baseline" && arch.tile.rows > 0);
  set_key(arch, *find_key("noc.vcs"), {"2"});
  EXPECT(arch.noc.vcs == 2 && key_words(find_key("noc.vcs")->access.get(arch)).at(0) == "2");
  for (const char* name : {"name", "noc.vcs", "tile.requant", "tile.array.cell_bits"})
    EXPECT(find_key(name)->use == KeyUse::kSimulation);
  for (const char* name : {"mesh.width", "mapping.seed", "tile.crossbar.rows"})
    EXPECT(find_key(name)->use == KeyUse::kMapping);
  EXPECT(find_key("no.such.key") == nullptr && !arch_keys().empty() && !arch_words(arch).empty());
  EXPECT(has(keys_table(), "noc.link_bits") && has(operators_table(), "Conv"));
  EXPECT(throws<InputError>([] { load_chip(std::nullopt, {"noc.link_bits=1"}); }));
  EXPECT(throws<InputError>([] { load_workload("missing.onnx", {}, {Purpose::kTimingOnly}); }));
}

void look_inside(const Program& program) {
  const Stage& stage = program.stages.at(0);
  const Dataflow dataflow(stage);
  for (const UnitId id : stage.units.ids()) {
    const Unit& unit = stage.units[id];
    const UnitPlan& plan = dataflow.units[id];
    EXPECT(unit.matrix.has_value() == !plan.inlets(Engine::kCrossbar).empty() && !plan.outlets.empty());
    EXPECT(work_per_frame(unit, plan, program.arch).busy_cycles() > 0);
  }
  EXPECT(std::ranges::any_of(stage.flows, [](const Flow& flow) { return !flow.source; }));
  EXPECT(tiles_used(program) > 0 && device_macs(program) > 0);
  const Counters counters = simulate(program, {});
  EXPECT(counters.frames == 1 && !find_bottleneck(program, stage, counters).advice.empty());
  EXPECT(measure(program, 1, nullptr).latency_cycles == counters.cycles);
}

/// Gives the outputs of each frame.
std::vector<Tensors> use_steps(const Workload& workload, const Program& program) {
  std::vector<Tensors> outputs(kFrames);
  const FrameIo io{[&](int64_t frame) { return workload.feeds.frame(frame); },
                   [&](int64_t frame, const Tensors& made) { outputs[frame] = made; }};
  FrameCounter counter;
  int64_t reports = 0;
  const Measurements measured = run_program(
      program, kFrames, io, [&](std::string_view, double, int64_t) { ++reports; }, &counter);
  EXPECT(counter.frames == kFrames && counter.crossbar_cycles > 0 && reports > 0);
  EXPECT(measured.run.frames == kFrames && measured.latency_cycles > 0 &&
         measured.steady.interval_cycles > 0);
  EXPECT(!measured.steady.bottleneck.name.empty() && !measured.steady.bottleneck.advice.empty());
  EXPECT(run_program(program, kFrames, std::nullopt).run.cycles == measured.run.cycles);

  const std::vector<int64_t> labels = example_labels().read(0, {kFrames}).to<int64_t>();
  std::vector<Tensors> inputs;
  int64_t right = 0;
  for (int64_t frame = 0; frame < kFrames; ++frame) {
    const std::vector<float> scores = outputs[frame].at(0).to<float>();
    right += std::ranges::max_element(scores) - scores.begin() == labels[frame] ? 1 : 0;
    inputs.push_back(workload.feeds.frame(frame));
  }
  EXPECT(right >= kFrames - 1);
  std::vector<Tensors> again;
  EXPECT(run_frames(program, inputs, again) == measured.run.cycles && again == outputs);

  interrupt_requested = [] { return true; };
  EXPECT(throws<Interrupted>([&] { run_program(program, 1000, std::nullopt); }));
  interrupt_requested = nullptr;
  return outputs;
}

void use_cache(const fs::path& example) {
  Cache cache("own-cache", int64_t{1} << 30);
  for (int turn = 0; turn < 2; ++turn) {
    const Workload workload =
        load_workload(example / "model.qdq.onnx", {}, {Purpose::kTimingOnly}, {}, cache);
    std::vector<std::string> notes;
    EXPECT(map_workload(workload, Arch(), notes, cache).model_name == "model.qdq.onnx");
  }
  EXPECT(cache.keeps_files() && cache.tallies().at("map").hits == 1);

  Preparation preparation;
  preparation.calibration = {example / "images.npy"};
  preparation.quantizing.weight_bits = {"4"};
  EXPECT(preparation.quantizes());
  const PreparedModel prepared =
      prepare_model(example / "model.onnx", {}, Purpose::kValuesOnChip, preparation);
  EXPECT(prepared.name == "model.onnx" && frames_digest(prepared.feeds) == frames_digest(prepared.feeds));
}

void use_model_commands(const std::vector<Tensors>& outputs) {
  Request run = request_for("run");
  run.verify = true;
  EXPECT(run_command(run).status == 0 && has(contents("run/result.json"), "\"verified\": true"));
  EXPECT(infer_command(request_for("infer")).status == 0 && output_in("infer") == output_in("run"));
  EXPECT(output_in("run").ends_with(outputs.back().at(0).chars()));
  EXPECT(has(inspect_command(Request()).out, "Conv"));

  EXPECT(map_command(request_for("map")).status == 0 && fs::exists("map/mapping.json"));
  Request sim = request_for("sim");
  sim.source = "map";
  sim.timing_only = true;
  sim.settings = {"noc.link_bits=16"};
  EXPECT(sim_command(sim).status == 0 && fs::exists("sim/report.html"));
  const StoredProgram stored = load_program("map");
  EXPECT(stored.folder() == "map" && stored.feeds({}).size() == 1);
  EXPECT(save_program(request_for("saved"), stored.program).status == 0);
  EXPECT(contents("saved/mapping.json") == contents("map/mapping.json"));
  EXPECT(sim_program(request_for("noise"), stored).status == 0 && !output_in("noise").empty());

  Request exported;
  exported.folder = "export";
  exported.source = "map";
  EXPECT(export_command(exported).status == 0 && !fs::is_empty("export"));
  EXPECT(has(diff_command("run", "sim").out, "noc.link_bits"));
  EXPECT(has(diff_text(load_result("run"), load_result("sim")), "noc.link_bits"));
  EXPECT(check_command("run", "run").status == 0 && check_command("run", "sim", {"1%"}).status == 1);

  run.arch = "chip.yaml";
  run.no_cache = true;
  EXPECT(std::ranges::count(request_paths(run), fs::path("chip.yaml")) == 1 && !cache_of(run).keeps_files());
  EXPECT(!preparation_of(run).quantizes() &&
         convert_request(Request(), Purpose::kTimingOnly).feeds.size() == 1);
  EXPECT(has(cache_command(false).out, "MiB"));
}

void use_other_commands(const fs::path& example) {
  Request quantize;
  quantize.source = example / "model.onnx";
  quantize.folder = "quantized.onnx";
  quantize.preparation.calibration = {example / "images.npy"};
  EXPECT(quantize_command(quantize, "scales.yaml").status == 0 && fs::exists("quantized.onnx") &&
         fs::exists("scales.yaml"));

  const std::string header = R"({"w":{"dtype":"F32","shape":[2,2],"data_offsets":[0,16]}})";
  fs::create_directory("weights");
  std::ofstream("weights/model.safetensors", std::ios::binary)
      << static_cast<char>(header.size()) << std::string(7, '\0') << header << std::string(16, '?');
  EXPECT(variants_command({"weights", "variants", {"fp16"}, "1.0"}).status == 0 &&
         fs::exists("variants/fp16"));

  SweepRequest sweep;
  sweep.base.folder = "sweep";
  sweep.vary = {"noc.link_bits=32,64"};
  sweep.limits = {"area_mm2<=1000"};
  sweep.jobs = 1;
  EXPECT(sweep_command(sweep).status == 0 && std::ranges::count(contents("sweep/results.csv"), '\n') == 3);
  EXPECT(has(point_command("missing.json").out, "no such file"));

  std::ofstream("suite.yaml") << "frames: 2\ncases:\n  - name: one\n";
  RegressRequest regress;
  regress.base.source = "suite.yaml";
  regress.base.folder = "regress";
  regress.update = true;
  EXPECT(regress_command(regress).status == 0 && fs::exists("baselines/one.json"));
  regress.update = false;
  regress.only = {"one"};
  regress.junit = "junit.xml";
  EXPECT(regress_command(regress).status == 0 && has(contents("junit.xml"), "testcase"));

  Request mesh;
  mesh.settings = {"mesh=4x4"};
  mesh.json = true;
  NocRequest noc;
  noc.pattern = "transpose";
  noc.rates = {0.05};
  noc.traffic.cycles = 500;
  EXPECT(has(noc_command(mesh, noc).out, "transpose"));
}

class Processor final : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Processor);
  Processor(const sc_core::sc_module_name& name, const TlmChip& chip, Tensor input, Tensor expected)
      : sc_module(name), chip_(chip), input_(std::move(input)), expected_(std::move(expected)) {
    SC_THREAD(run);
  }

  tlm_utils::simple_initiator_socket<Processor> bus{"bus"};
  bool is_done = false;

 private:
  bool move(tlm::tlm_command command, uint64_t address, void* data, size_t bytes) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(static_cast<unsigned char*>(data));
    payload.set_data_length(bytes);
    payload.set_streaming_width(bytes);
    sc_core::sc_time delay;
    bus->b_transport(payload, delay);
    wait(delay);
    return payload.is_response_ok();
  }

  uint64_t read_register(uint64_t address) {
    uint64_t value = 0;
    EXPECT(move(tlm::TLM_READ_COMMAND, address, &value, sizeof value));
    return value;
  }

  void run() {
    EXPECT(chip_.input_type(0) == input_.type() && read_register(TlmChip::kStatus) == TlmChip::kIdle);
    EXPECT(move(tlm::TLM_WRITE_COMMAND, TlmChip::input_address(0), input_.writable_bytes().data(),
                input_.bytes().size()));
    uint32_t frames = 1;
    EXPECT(move(tlm::TLM_WRITE_COMMAND, TlmChip::kStart, &frames, sizeof frames));
    EXPECT(read_register(TlmChip::kStatus) == TlmChip::kBusy);
    EXPECT(!move(tlm::TLM_WRITE_COMMAND, TlmChip::kStart, &frames, sizeof frames));
    wait(chip_.done());
    EXPECT(read_register(TlmChip::kStatus) == TlmChip::kIdle && chip_.failure().empty());
    EXPECT(read_register(TlmChip::kCycles) > 0 && sc_core::sc_time_stamp() > sc_core::SC_ZERO_TIME);
    Tensor output(chip_.output_type(0).dtype, chip_.output_type(0).shape);
    EXPECT(move(tlm::TLM_READ_COMMAND, TlmChip::output_address(0), output.writable_bytes().data(),
                output.bytes().size()));
    EXPECT(output == expected_);
    is_done = true;
  }

  const TlmChip& chip_;
  Tensor input_;
  Tensor expected_;
};

}  // namespace

int sc_main(int argc, char** argv) {
  if (argc != 2) return 2;
  const fs::path example = argv[1];
  use_keys();
  const Workload workload = load_workload(std::nullopt, {}, {});
  std::vector<std::string> notes;
  const Program program = map_model(workload.converted.model, load_chip("baseline"), notes);
  look_inside(program);
  const std::vector<Tensors> outputs = use_steps(workload, program);
  use_cache(example);
  use_model_commands(outputs);
  use_other_commands(example);

  TlmChip chip("chip", program, run_frames);
  Processor processor("processor", chip, workload.feeds.frame(0).at(0), outputs.at(0).at(0));
  processor.bus.bind(chip.socket);
  sc_core::sc_start();
  EXPECT(processor.is_done);
  std::cout << checks << " checks, " << failures << " failed\n";
  return failures == 0 ? 0 : 1;
}
