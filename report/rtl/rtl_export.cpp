#include "report/rtl/rtl_export.hpp"

#include <fmt/core.h>

#include <array>

#include "program/model/dataflow.hpp"
#include "report/figures.hpp"
#include "report/json/json.hpp"
#include "report/json/token_json.hpp"
#include "report/json/topology_json.hpp"
#include "report/rtl/hex_file.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

Json range_json(Range range) { return Json::array({range.begin, range.end}); }

/// The whole rectangle. A cell outside its row's group holds its column's zero point, and so adds nothing.
std::vector<int32_t> weights_of(const Matrix& matrix) {
  std::vector<int32_t> cells;
  const auto* weight = matrix.weights.data<int8_t>();
  for (const RowRun& run : matrix.runs) {
    for (int64_t channel = run.channels.begin; channel < run.channels.end;
         ++channel, weight += matrix.row_width()) {
      const auto row = cells.insert(cells.end(), matrix.zero_points.begin(), matrix.zero_points.end());
      std::copy_n(weight, matrix.row_width(),
                  row + (matrix.columns_of(channel).begin - matrix.columns.begin));
    }
  }
  return cells;
}

/// The kinds of step that parameters.svh numbers, from 1.
constexpr std::array<std::string_view, 8> kNumberedSteps = {
    "rescale", "leaky", "add", "multiply", "table", "max_pool", "average_pool", "average_pool_with_padding"};

/// 0 for other steps, and for a pool whose windows are not a plain grid over rows and columns.
int64_t step_number(const Json& step) {
  const auto found = std::ranges::find(kNumberedSteps, step["step"].get<std::string>());
  if (step.contains("window")) {
    const Json& window = step["window"];
    const auto is_plain = [](const Json& axis) { return axis["spread"] == 1 && axis["picks"].empty(); };
    if (window.contains("z") || !is_plain(window["y"]) || !is_plain(window["x"])) return 0;
  }
  return found == kNumberedSteps.end() ? 0 : found - kNumberedSteps.begin() + 1;
}

/// The fields of manifest.json's steps as arrays, each with a 0 after the last step, so that none is empty.
std::string step_arrays(const Json& steps) {
  std::vector<std::pair<std::string, std::string>> fields = {{"KIND", "/number"},
                                                             {"ZERO", "/zero_point"},
                                                             {"LOW", "/clamp/0"},
                                                             {"HIGH", "/clamp/1"},
                                                             {"SIDE", "/side"},
                                                             {"REPEAT", "/repeat"},
                                                             {"SIZE", "/size"},
                                                             {"TABLES", "/tables"},
                                                             {"FILL", "/fill"},
                                                             {"BATCH", "/window/batch"},
                                                             {"PERIOD", "/windows/period"},
                                                             {"PHASE_BEGIN", "/windows/phases/0"},
                                                             {"PHASE_END", "/windows/phases/1"}};
  for (const char* axis : {"y", "x"}) {
    for (const char* field : {"input", "output", "kernel", "stride", "dilation", "pad_before", "pad_after"}) {
      std::string name = fmt::format("{}_{}", axis, field);
      std::ranges::transform(name, name.begin(),
                             [](char letter) { return static_cast<char>(std::toupper(letter)); });
      fields.emplace_back(name, fmt::format("/window/{}/{}", axis, field));
    }
  }
  std::string text;
  for (const auto& [name, place] : fields) {
    text += fmt::format("localparam int STEP_{}[{}] = '{{", name, steps.size() + 1);
    for (Json step : steps) {
      step["number"] = step_number(step);
      text += fmt::format("{}, ", step.value(Json::json_pointer(place), int64_t{0}));
    }
    text += "0};\n";
  }
  return text;
}

class UnitWriter {
 public:
  UnitWriter(const Unit& unit, const FileSink& sink)
      : unit_(unit), folder_(unit_folder(unit.key)), sink_(sink) {}

  Json write(size_t stage, const Arch& arch) {
    Json json = {{"stage", stage},
                 {"folder", folder_},
                 {"tile_type", arch.type_name(unit_.runs_on.type)},
                 {"position", Json::array({unit_.position.x, unit_.position.y})},
                 {"channels", range_json(unit_.channels)},
                 {"window", window_json(unit_.window)},
                 {"windows", pixels_json(unit_.windows)},
                 {"ports", ports_json()},
                 {"steps", Json::array()}};
    const int64_t rows = unit_.matrix ? unit_.matrix->rows() : 0;
    parameter("ROWS", rows);
    parameter("COLUMNS", unit_.channels.size());
    parameter("SUM_BITS", arch.tile_of(unit_.runs_on.type).sum_bits);
    parameter("STEPS", std::ssize(unit_.steps));
    parameter("FRAME_WINDOWS", unit_.window.output_pixels());
    parameter("PERIOD", unit_.windows.period);
    parameter("PHASE_BEGIN", unit_.windows.phases.begin);
    parameter("PHASE_END", unit_.windows.phases.end);
    if (const auto& matrix = unit_.matrix) {
      const std::vector<int32_t> weights = weights_of(*matrix);
      sink_(folder_ + "weights.hex", hex_text(weights, 8, unit_.channels.size()));
      if (!unit_.runs_on.is_engine)
        json["cells"] = write_cells(weights, matrix->weight_codes, arch.tile_of(unit_.runs_on.type).array);
      sink_(folder_ + "weight_zeros.hex", hex_text(matrix->zero_points, 8));
      json.update({{"corner", Json::array({unit_.corner.y, unit_.corner.x})},
                   {"copies", unit_.copies},
                   {"multiplier", multiplier_name(unit_)},
                   {"padding", matrix->padding}});
      for (const RowRun& run : matrix->runs)
        json["rows"].push_back({run.tap, run.channels.begin, run.channels.end});
    }
    if (unit_.attention)
      json.update({{"multiplier", multiplier_name(unit_)}, {"attention", attention_json(*unit_.attention)}});
    for (const Step& step : unit_.steps) {
      step_ = std::ssize(json["steps"]);
      json["steps"].push_back(std::visit([&](const auto& held) { return write_step(held); }, step));
    }
    sink_(folder_ + "parameters.svh", parameters_ + step_arrays(json["steps"]));
    return json;
  }

 private:
  void parameter(const std::string& name, int64_t value) {
    parameters_ += fmt::format("localparam int {} = {};\n", name, value);
  }
  std::string step_file(std::string_view what) const {
    return fmt::format("{}step{}_{}.hex", folder_, step_, what);
  }

  Json write_cells(const std::vector<int32_t>& weights, CodeRange codes, const ArrayConfig& array) {
    const int64_t slices = weight_slices(codes.bits(), array.cell_bits, array.sign_pairs);
    const int32_t base = weight_base(codes, array.sign_pairs);
    std::vector<int32_t> levels;
    for (const int32_t weight : weights) {
      for (int64_t slice = 0; slice < slices; ++slice) {
        const int32_t level = slice_level(std::abs(weight - base), slice, slices, array.cell_bits);
        levels.push_back(weight > base ? level : 0);
        if (array.sign_pairs) levels.push_back(weight < base ? level : 0);
      }
    }
    const int64_t twins = array.sign_pairs ? 2 : 1;
    const int word_bits = array.cell_bits + twins - 1 <= 4 ? 4 : 8;
    sink_(folder_ + "cells.hex", hex_text(levels, word_bits, unit_.channels.size() * slices * twins));
    parameter("CELL_BITS", array.cell_bits);
    parameter("SLICES", slices);
    parameter("TWINS", twins);
    parameter("WEIGHT_BASE", base);
    return {{"cell_bits", array.cell_bits},
            {"slices", slices},
            {"sign_pairs", array.sign_pairs},
            {"base", base},
            {"over_range",
             std::ranges::count_if(levels, [&](int32_t level) { return level >> array.cell_bits != 0; })}};
  }

  Json ports_json() const {
    constexpr std::array kRoles = {"input", "sums", "side", "keys", "values", "mask", "bias"};
    Json ports = Json::array();
    int64_t tables = 0;
    for (const Port& port : unit_.ports) {
      Json inlets = Json::array();
      for (const Inlet& inlet : port.inlets) {
        Json copies = Json::array();
        for (const Copy& copy : inlet.copies) {
          copies.push_back({{"from", copy.from}, {"to", copy.to}, {"count", copy.count}});
          if (copy.table.empty()) continue;
          const std::string name = copies.back()["table"] = fmt::format("inlet_table{}.hex", tables++);
          sink_(folder_ + name, hex_text(copy.table, 8));
        }
        inlets.push_back(
            {{"flow", inlet.flow.value}, {"capacity_pixels", inlet.capacity_pixels}, {"copies", copies}});
      }
      ports.push_back({{"role", kRoles.at(static_cast<size_t>(port.role))},
                       {"channels", port.channels},
                       {"inlets", inlets}});
    }
    return ports;
  }

  void write_multipliers(const std::vector<double>& multipliers, const std::vector<double>& offsets) const {
    std::array<std::vector<int64_t>, 3> words;
    for (size_t lane = 0; lane < multipliers.size(); ++lane) {
      const FixedPoint fixed(multipliers[lane], offsets.empty() ? 0 : offsets[lane]);
      words[0].push_back(fixed.mantissa);
      words[1].push_back(fixed.shift);
      words[2].push_back(fixed.addend);
    }
    sink_(step_file("mantissas"), hex_text(words[0], 32));
    sink_(step_file("shifts"), hex_text(words[1], 8));
    if (!offsets.empty()) sink_(step_file("addends"), hex_text(words[2], 64));
  }

  Json write_step(const Rescale& step) {
    sink_(step_file("bias"), hex_text(step.bias, 32));
    write_multipliers(step.multipliers, step.offsets);
    for (const auto& [name, value] :
         {std::pair("ZERO", step.zero), std::pair("LOW", step.low), std::pair("HIGH", step.high)})
      parameter(fmt::format("STEP{}_{}", step_, name), value);
    return {{"step", "rescale"}, {"zero_point", step.zero}, {"clamp", Json::array({step.low, step.high})}};
  }
  Json write_step(const Leaky& step) const {
    write_multipliers(step.slopes, {});
    return {{"step", "leaky"}};
  }
  Json write_step(const AddSide& step) const {
    write_multipliers({step.multiplier}, {});
    return side_json("add", step.read);
  }
  static Json write_step(const MultiplySide& step) { return side_json("multiply", step.read); }
  Json write_step(const Lookup& step) const {
    sink_(step_file("table"), hex_text(step.entries, 32, step.size));
    return {{"step", "table"}, {"tables", std::ssize(step.entries) / step.size}, {"size", step.size}};
  }
  Json write_step(const Softmax& step) const {
    sink_(step_file("exponentials"), hex_text(step.exponentials, 32));
    return {{"step", step.is_fine ? "fine_softmax" : "softmax"}};
  }

  static Json write_step(const RealStep& step) { return real_step_json(step); }

  Json write_step(const Pool& step) const {
    for (size_t axis = 0; axis < step.weights.size(); ++axis)
      sink_(step_file(fmt::format("{}_weights", "zyx"[axis])),
            hex_text(step.weights[axis], 32, step.window.axes().at(axis)->kernel));
    return {{"step", pool_kind_name(step.kind)},
            {"window", window_json(step.window)},
            {"windows", pixels_json(step.outputs)},
            {"fill", step.fill}};
  }
  static Json side_json(const char* name, const SideRead& read) {
    return {{"step", name}, {"side", read.side}, {"repeat", read.repeat}, {"zero_point", read.zero}};
  }

  const Unit& unit_;
  std::string folder_;
  const FileSink& sink_;
  std::string parameters_;
  int64_t step_ = 0;
};

/// Writes the routers' tables into a folder of that name, and gives the flows.
Json write_routes(const Program& program, const Schedule& schedule, const Stage& stage,
                  const Extents& extents, const std::string& folder, const FileSink& sink) {
  const bool is_shared = program.mesh.tiles_per_router > 1;
  require(!is_shared || stage.flows.size() <= 1 << 20,
          "a stage has {} flows, but a shared router's table numbers at most 2^20", stage.flows.size());
  std::map<Position, std::vector<int64_t>> tables;
  Json flows = Json::array();
  for (const FlowId id : stage.flows.ids()) {
    const Flow& flow = stage.flows[id];
    for (const Hop& hop : flow.route) {
      const int64_t tiles = hop.sides >> kLocal;
      const int64_t sides = (hop.sides & 15) | (tiles != 0 ? 16 : 0);
      tables[hop.router].push_back((is_shared ? tiles << 28 : 0) | int64_t{id.value} << 8 |
                                   flow.mesh_number(program.arch.noc) << 7 | sides);
    }
    const Position first = flow.route.front().router;
    flows.push_back({{"kind", flow_kind_name(flow.kind)},
                     {"tensor", flow.tensor},
                     {"source", end_name(schedule, stage, flow, flow.source)},
                     {"first_router", Json::array({first.x, first.y})},
                     {"channels", range_json(flow.channels)},
                     {"bits", flow.bits()},
                     {"frame_pixels", flow.frame_pixels},
                     {"pixels", pixels_json(flow.pixels)},
                     {"queue_pixels", flow.queue_pixels}});
    if (flow.element == Element::kInt8) flows.back()["lowest_code"] = flow.codes.low;
    if (const std::optional<Extent>& extent = extents[id])
      flows.back()["memory"] = {{"name", schedule.map.memories[extent->memory].name},
                                {"address", extent->address},
                                {"pixel_stride", extent->pixel_stride},
                                {"pixel_bytes", extent->stored_bytes}};
  }
  for (const auto& [at, words] : tables)
    sink(fmt::format("routers/{}/{}_{}.hex", folder, at.x, at.y), hex_text(words, 32));
  return flows;
}

}  // namespace

std::string unit_folder(const TileKey& key) {
  std::string name = key.text();
  std::ranges::replace(name, ',', '_');
  return "units/" + name + "/";
}

void write_export(const Program& program, const FileSink& sink) {
  Json json = json_document();
  json.update({{"model", program.model_name},
               {"model_sha256", program.model_sha256},
               {"arch", arch_json(program)},
               {"units", Json::object()},
               {"flows", Json::array()},
               {"weight_flows", Json::array()}});
  const Schedule schedule(program);
  json["topology"] = topology_json(schedule.floor);
  for (size_t stage = 0; stage < program.stages.size(); ++stage) {
    for (const Unit& unit : program.stages[stage].units)
      append(json["units"], unit.key.text(), UnitWriter(unit, sink).write(stage, program.arch));
    json["flows"].push_back(write_routes(program, schedule, program.stages[stage],
                                         schedule.map.of_stages[stage], fmt::format("stage{}", stage), sink));
    const Stage& loading = schedule.loadings[stage].stage;
    json["weight_flows"].push_back(write_routes(program, schedule, loading, schedule.map.of_loadings[stage],
                                                fmt::format("weights{}", stage), sink));
    for (const Unit& unit : loading.units)
      json["units"][unit.key.text()]["weight_flow"] = unit.ports.front().inlets.front().flow.value;
  }
  sink("manifest.json", json_text(json, 3));
}

}  // namespace tilecast
