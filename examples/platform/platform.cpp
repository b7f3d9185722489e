// A SystemC platform in which a processor has the chip classify the built-in example's images.
#include <tlm_utils/simple_initiator_socket.h>

#include <algorithm>
#include <iostream>

#include "driver/pipeline.hpp"
#include "sim/tlm_chip.hpp"

namespace {

using tilecast::TlmChip;

class Processor final : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Processor);
  Processor(const sc_core::sc_module_name& name, const tilecast::Feeds& images, const TlmChip& chip)
      : sc_module(name), images_(images), chip_(chip) {
    SC_THREAD(run);
  }

  tlm_utils::simple_initiator_socket<Processor> bus{"bus"};

 private:
  template <class T>
  void move(tlm::tlm_command command, uint64_t address, T* data, size_t count = 1) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(data));
    payload.set_data_length(count * sizeof(T));
    payload.set_streaming_width(count * sizeof(T));
    sc_core::sc_time delay;
    bus->b_transport(payload, delay);
    if (payload.is_response_error()) SC_REPORT_ERROR(name(), payload.get_response_string().c_str());
    wait(delay);
  }

  void classify(int64_t first, uint64_t frames) {
    for (uint64_t frame = 0; frame < frames; ++frame) {
      std::vector<float> image = images_.frame(first + static_cast<int64_t>(frame))[0].to<float>();
      move(tlm::TLM_WRITE_COMMAND, TlmChip::input_address(0) + frame * image.size() * sizeof(float),
           image.data(), image.size());
    }
    move(tlm::TLM_WRITE_COMMAND, TlmChip::kStart, &frames);
    wait(chip_.done());

    uint64_t status = 0;
    uint64_t cycles = 0;
    move(tlm::TLM_READ_COMMAND, TlmChip::kStatus, &status);
    if (status == TlmChip::kFailed) SC_REPORT_ERROR(name(), chip_.failure().c_str());
    move(tlm::TLM_READ_COMMAND, TlmChip::kCycles, &cycles);
    std::cout << "at " << sc_core::sc_time_stamp() << ", after " << cycles << " cycles, classes";
    std::vector<float> scores(chip_.output_type(0).count());
    for (uint64_t frame = 0; frame < frames; ++frame) {
      move(tlm::TLM_READ_COMMAND, TlmChip::output_address(0) + frame * scores.size() * sizeof(float),
           scores.data(), scores.size());
      std::cout << ' ' << std::ranges::max_element(scores) - scores.begin();
    }
    std::cout << '\n';
  }

  void run() {
    classify(0, 8);
    wait(5, sc_core::SC_US);
    classify(8, 1);
  }

  const tilecast::Feeds& images_;
  const TlmChip& chip_;
};

}  // namespace

/// Its arguments are settings of the chip, as in noc.link_bits=64.
int sc_main(int argc, char** argv) {
  const tilecast::Arch arch = tilecast::load_chip("baseline", {argv + 1, argv + argc});
  const tilecast::Workload workload = tilecast::load_workload(std::nullopt, {}, {});
  std::vector<std::string> notes;
  TlmChip chip("chip", tilecast::map_model(workload.converted.model, arch, notes), tilecast::run_frames);
  Processor processor("processor", workload.feeds, chip);
  processor.bus.bind(chip.socket);
  sc_core::sc_start();
  return 0;
}
