// libFuzzer targets. A reader may refuse its input; anything else that it throws, and any crash, is a fault.
#include <map>

#include "arch/load.hpp"
#include "driver/commands/trace_csv.hpp"
#include "driver/pipeline.hpp"
#include "driver/request_text.hpp"
#include "frontend/count_rules.hpp"
#include "frontend/image.hpp"
#include "frontend/npy.hpp"
#include "frontend/safetensors.hpp"
#include "program/io/program_file.hpp"
#include "report/text/check.hpp"
#include "support/error.hpp"

#ifndef TILECAST_READER
#define TILECAST_READER "onnx"
#endif

namespace tilecast {
namespace {

/// Larger tensors are within our limits, but only slow the search down.
constexpr int64_t kMostElements = 1 << 16;

bool is_small(const Graph& graph) {
  return std::ranges::all_of(graph.values,
                             [](const Value& value) { return value.type.count() <= kMostElements; });
}

void run_one_frame(const Program& program) {
  const Feeds feeds(fixed_inputs(program.host), {});
  run_program(program, 1,
              FrameIo{[&](int64_t frame) { return feeds.frame(frame); }, [](int64_t, const Tensors&) {}});
}

void read_model(std::string_view bytes) {
  // No external data lies under this name.
  OnnxModel file = parse_onnx(bytes, "no-such-folder");
  Feeds feeds(file.inputs, {});
  // Half of the inputs go through the quantizer, with made-up scales.
  if (bytes.size() % 2 == 1) {
    quantize_model(file, feeds, false, Purpose::kTimingOnly,
                   {.weight_bits = {"3"}, .activation_bits = {"5"}});
    file.has_made_up_scales = false;
  }
  const Converted converted = convert(std::move(file), feeds, {Purpose::kValuesOnHost});
  if (!is_small(converted.origin)) return;
  Arch arch;
  arch.mapping.placement = Placement::kSnake;
  std::vector<std::string> notes;
  run_one_frame(map_model(converted.model, arch, notes));
}

void read_image(std::string_view bytes) {
  if (!is_image(bytes)) return;
  const ImageSize size = image_facts(bytes).size;
  if (size.height * size.width <= kMostElements) decode_image(bytes, {5, 7, size.channels});
}

void read_result(std::string_view bytes) {
  const NamedResult result{"result", std::string(bytes)};
  compare_results(result, result, {});
  diff_text(result, result);
}

/// Skips the checksum, which would turn nearly every input away.
void read_program(std::string_view bytes) {
  bytes.remove_prefix(bytes.find('\n') + 1);
  const size_t end = std::min(bytes.size(), bytes.rfind("]}]}") + 4);
  const Program program = decode_program(bytes.substr(0, end), bytes.substr(end));
  try {
    if (is_small(program.host)) run_one_frame(program);
  } catch (const CheckError&) {
    // A valid program may still have buffers that are too small.
  }
}

}  // namespace
}  // namespace tilecast

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace tilecast;
  static const auto read =
      std::map<std::string_view, void (*)(std::string_view)>{
          {"arch", [](std::string_view bytes) { parse_arch(bytes); }},
          {"image", read_image},
          {"npy", [](std::string_view bytes) { parse_npy(bytes); }},
          {"onnx", read_model},
          {"program", read_program},
          {"quant", [](std::string_view bytes) { parse_quant_config(bytes); }},
          {"request", [](std::string_view bytes) { parse_request(bytes); }},
          {"result", read_result},
          {"safetensors", [](std::string_view bytes) { parse_safetensors_header(bytes, 8); }},
          {"rules", [](std::string_view bytes) { parse_count_rules(bytes); }},
          {"tensor", [](std::string_view bytes) { parse_onnx_tensor(bytes); }},
          {"trace",
           [](std::string_view bytes) {
             std::vector<std::string> warnings;
             parse_trace(bytes, {8, 8}, {}, warnings);
           }},
      }
          .at(TILECAST_READER);
  try {
    read({data, size});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
