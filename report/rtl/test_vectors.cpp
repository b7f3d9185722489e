#include "report/rtl/test_vectors.hpp"

#include <cstring>

#include "report/rtl/hex_file.hpp"
#include "report/rtl/rtl_export.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

using Record = VectorRecorder::Record;
using Elements = std::vector<int32_t>;

Elements widened(const std::vector<std::byte>& bytes, Element element) {
  Elements lanes(bytes.size() / element_bytes(element));
  if (element == Element::kInt8)
    std::ranges::transform(bytes, lanes.begin(), [](std::byte code) { return static_cast<int8_t>(code); });
  // A bfloat16 is the upper half of the float32 that its lane holds.
  for (size_t i = 0; element == Element::kBfloat16 && i < lanes.size(); ++i)
    lanes[i] = static_cast<int32_t>(bytes[2 * i + 1]) << 24 | static_cast<int32_t>(bytes[2 * i]) << 16;
  if (element_bytes(element) == sizeof(int32_t) && !lanes.empty())
    std::memcpy(lanes.data(), bytes.data(), bytes.size());
  return lanes;
}

/// Every pixel of every frame as the port has it; zeros where it was sent none.
Elements assembled(const Record& record, size_t index, int64_t frames) {
  const Port& port = record.unit->ports[index];
  Elements pixels(frames * record.stage->flows[port.inlets.front().flow].frame_pixels * port.channels);
  for (size_t inlet = 0; inlet < port.inlets.size(); ++inlet) {
    const Flow& flow = record.stage->flows[port.inlets[inlet].flow];
    const Elements stream = widened(record.inlets.at({index, inlet}), flow.element);
    for (int64_t count = 0; count < std::ssize(stream) / flow.channels.size(); ++count) {
      const int64_t pixel = count / flow.pixels_per_frame() * flow.frame_pixels +
                            flow.pixels.member(count % flow.pixels_per_frame());
      for (const Copy& copy : port.inlets[inlet].copies) {
        for (int64_t channel = 0; channel < copy.count; ++channel) {
          const int32_t value = stream[count * flow.channels.size() + copy.from + channel];
          pixels[pixel * port.channels + copy.to + channel] =
              copy.table.empty() ? value : copy.table[value - INT8_MIN];
        }
      }
    }
  }
  return pixels;
}

/// Calls `visit(frame, pixel)` for each of the unit's windows.
template <class Visit>
void for_each_window(const Unit& unit, int64_t frames, const Visit& visit) {
  for (int64_t frame = 0; frame < frames; ++frame) {
    for (int64_t index = 0; index < unit.windows.below(unit.window.output_pixels()); ++index)
      visit(frame, unit.windows.member(index));
  }
}

/// What drives each row, window by window.
Elements windows_of(const Record& record, const Matrix& matrix, int64_t frames) {
  const Window& window = record.unit->window;
  const Elements pixels = assembled(record, 0, frames);
  const Range channels = matrix.channels();
  std::vector<int64_t> sources(window.taps());
  Elements rows;
  for_each_window(*record.unit, frames, [&](int64_t frame, int64_t pixel) {
    window.sources(pixel, sources.data());
    for (const RowRun& run : matrix.runs) {
      const int64_t first =
          (frame * window.input_pixels() + sources[run.tap]) * channels.size() - channels.begin;
      for (int64_t channel = run.channels.begin; channel < run.channels.end; ++channel)
        rows.push_back(sources[run.tap] == kPadding ? matrix.padding : pixels[first + channel]);
    }
  });
  return rows;
}

/// What its children send, added up.
Elements sums_of(const Record& record, int64_t frames) {
  const Unit& unit = *record.unit;
  const int64_t width = unit.channels.size();
  Elements sums(frames * unit.windows.below(unit.window.output_pixels()) * width);
  for (size_t port = 0; port < unit.ports.size(); ++port) {
    if (unit.ports[port].role != PortRole::kSums) continue;
    const Elements pixels = assembled(record, port, frames);
    auto sum = sums.begin();
    for_each_window(unit, frames, [&](int64_t frame, int64_t pixel) {
      for (int64_t lane = 0; lane < width; ++lane, ++sum)
        *sum = static_cast<int32_t>(int64_t{*sum} +
                                    pixels[(frame * unit.window.output_pixels() + pixel) * width + lane]);
    });
  }
  return sums;
}

}  // namespace

VectorRecorder::VectorRecorder(const Program& program, const std::vector<std::string>& keys) {
  for (const Stage& stage : program.stages) {
    for (const Unit& unit : stage.units) {
      if (std::ranges::count(keys, unit.key.text()) > 0) records_[unit.key.text()] = {&stage, &unit};
    }
  }
  for (const std::string& key : keys)
    require(records_.contains(key),
            "--tile: the program has no unit '{}'; give a key of map_dict in mapping.json, such as 0,0,0,0",
            key);
}

void VectorRecorder::begin_stage(const Stage& stage, const Dataflow& dataflow, Range /*reload*/) {
  units_.clear();
  inlets_.clear();
  for (const Unit& unit : stage.units) {
    const auto found = records_.find(unit.key.text());
    units_.push_back(found != records_.end() && found->second.unit == &unit ? &found->second : nullptr);
  }
  for (const Receiver& receiver : dataflow.receivers) {
    Record* record = receiver.unit ? units_[*receiver.unit] : nullptr;
    inlets_.push_back(record != nullptr ? &record->inlets[{receiver.port, receiver.inlet}] : nullptr);
  }
}

void VectorRecorder::pixel_in(ReceiverId receiver, std::span<const std::byte> pixel) {
  if (std::vector<std::byte>* kept = inlets_[receiver]) kept->insert(kept->end(), pixel.begin(), pixel.end());
}

void VectorRecorder::pixel_out(UnitId unit, std::span<const int32_t> lanes) {
  if (Record* record = units_[unit]) record->output.insert(record->output.end(), lanes.begin(), lanes.end());
}

void VectorRecorder::write(int64_t frames, const FileSink& sink) const {
  for (const auto& [key, record] : records_) {
    const Unit& unit = *record.unit;
    const std::string folder = unit_folder(unit.key) + "vectors/";
    for (const auto& [name, bytes] : record.inlets) {
      const Flow& flow = record.stage->flows[unit.ports[name.first].inlets[name.second].flow];
      Elements words = widened(bytes, flow.element);
      for (int32_t& word : words) word >>= flow.element == Element::kBfloat16 ? 16 : 0;
      sink(fmt::format("{}port{}_inlet{}.hex", folder, name.first, name.second),
           hex_text(words, 8 * static_cast<int>(element_bytes(flow.element)), flow.channels.size()));
    }
    if (const auto& matrix = unit.matrix) {
      sink(folder + "windows.hex", hex_text(windows_of(record, *matrix, frames), 8, matrix->rows()));
      sink(folder + "sums.hex", hex_text(sums_of(record, frames), 32, unit.channels.size()));
    }
    int64_t sides = 0;
    int64_t side_pixels = 1;
    for (size_t port = 0; port < unit.ports.size(); ++port) {
      if (unit.ports[port].role != PortRole::kSide) continue;
      const Elements pixels = assembled(record, port, frames);
      side_pixels = std::max(side_pixels, std::ssize(pixels) / unit.ports[port].channels);
      sink(fmt::format("{}side{}.hex", folder, sides++), hex_text(pixels, 32, unit.ports[port].channels));
    }
    sink(folder + "output.hex", hex_text(record.output, 32, unit.channels.size()));
    sink(folder + "counts.svh",
         fmt::format("localparam int WINDOWS = {};\nlocalparam int OUTPUTS = {};\n"
                     "localparam int FRAMES = {};\nlocalparam int SIDE_PIXELS = {};\n",
                     frames * unit.windows.below(unit.window.output_pixels()),
                     std::ssize(record.output) / unit.channels.size(), frames, side_pixels));
  }
}

}  // namespace tilecast
