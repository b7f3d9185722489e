// Your own memory model serves the weights of a chip that is too small to hold the built-in example.
#include <tlm_utils/simple_target_socket.h>

#include <algorithm>
#include <cstring>
#include <iostream>

#include "driver/pipeline.hpp"
#include "sim/chip_module.hpp"

namespace {

/// A flash memory, which takes the same time for every byte.
class Flash final : public sc_core::sc_module {
 public:
  Flash(const sc_core::sc_module_name& name, std::vector<std::byte> cells, double byte_ns)
      : sc_module(name), cells_(std::move(cells)), byte_ns_(byte_ns) {
    socket.register_b_transport(this, &Flash::transport);
  }

  tlm_utils::simple_target_socket<Flash> socket{"socket"};
  uint64_t bytes_read = 0;

 private:
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) {
    const unsigned size = payload.get_data_length();
    if (!payload.is_read()) return payload.set_response_status(tlm::TLM_COMMAND_ERROR_RESPONSE);
    if (payload.get_address() + size > cells_.size())
      return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    // A model may wait, as this one does, or add to the delay.
    wait(byte_ns_ * size, sc_core::SC_NS);
    std::memcpy(payload.get_data_ptr(), &cells_[payload.get_address()], size);
    bytes_read += size;
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  std::vector<std::byte> cells_;
  double byte_ns_;
};

}  // namespace

/// Its argument is the nanoseconds that a byte takes.
int sc_main(int argc, char** argv) {
  const tilecast::Arch arch = tilecast::load_chip(
      "baseline", {"mesh=2x1", "tile.array.cell=sram", "memories.flash={kind: lpddr4, holds: [weights]}"});
  const tilecast::Workload workload = tilecast::load_workload(std::nullopt, {}, {});
  std::vector<std::string> notes;
  tilecast::ChipModule chip("chip", tilecast::map_model(workload.converted.model, arch, notes),
                            {.memories = {"flash"}});
  Flash flash("flash", chip.memory_image("flash"), argc > 1 ? std::stod(argv[1]) : 1);
  chip.memory_socket("flash").bind(flash.socket);

  std::string classes;
  const auto values = tilecast::host_values(
      chip.program(), {.inputs = [&](int64_t frame) { return workload.feeds.frame(frame); },
                       .outputs =
                           [&](int64_t /*frame*/, const tilecast::Tensors& outputs) {
                             const std::vector<float> scores = outputs[0].to<float>();
                             classes +=
                                 ' ' + std::to_string(std::ranges::max_element(scores) - scores.begin());
                           }});
  chip.start(8, values.get());
  sc_core::sc_start();
  std::cout << chip.counters().cycles << " cycles, " << flash.bytes_read << " bytes read, classes" << classes
            << '\n';
  return 0;
}
