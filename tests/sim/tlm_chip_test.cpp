#include "sim/tlm_chip.hpp"

#include <tlm_utils/simple_initiator_socket.h>

#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

struct Bus : sc_core::sc_module {
  explicit Bus(const sc_core::sc_module_name& name) : sc_module(name) {}

  template <class T>
  tlm::tlm_response_status move(tlm::tlm_command command, uint64_t address, T& data) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(&data));
    payload.set_data_length(sizeof(data));
    payload.set_streaming_width(sizeof(data));
    sc_core::sc_time delay;
    socket->b_transport(payload, delay);
    return payload.get_response_status();
  }
  template <class T>
  tlm::tlm_response_status write(uint64_t address, T data) {
    return move(tlm::TLM_WRITE_COMMAND, address, data);
  }
  uint32_t read(uint64_t address) {
    uint32_t data = 0;
    EXPECT_EQ(move(tlm::TLM_READ_COMMAND, address, data), tlm::TLM_OK_RESPONSE);
    return data;
  }

  tlm_utils::simple_initiator_socket<Bus> socket{"socket"};
};

/// The only test that uses SystemC's default context, which can be elaborated once.
TEST(TlmChip, TakesTheSimulatedTimeAndRefusesMisuse) {
  Net net;
  const ValueId y = net.round(net.op("MatMul", {net.round(net.input({1, 2})), net.weights({2, 1}, {3, -1})}));
  TlmChip npu("npu", net.map({y}, chip({"tile.mvm_cycles=10", "clock_mhz=500"})), run_frames);
  Bus bus("bus");
  bus.socket.bind(npu.socket);
  sc_core::sc_start(sc_core::SC_ZERO_TIME);

  EXPECT_EQ(bus.write(TlmChip::input_address(0), std::array{5.0F, 4.0F}), tlm::TLM_OK_RESPONSE);
  EXPECT_EQ(bus.write(TlmChip::input_address(1), 0), tlm::TLM_ADDRESS_ERROR_RESPONSE);
  EXPECT_EQ(bus.write(TlmChip::output_address(0), 0), tlm::TLM_COMMAND_ERROR_RESPONSE);
  EXPECT_EQ(bus.write(TlmChip::kStart, 2), tlm::TLM_OK_RESPONSE);
  sc_core::sc_start(1, sc_core::SC_NS);
  EXPECT_EQ(bus.read(TlmChip::kStatus), TlmChip::kFailed);
  EXPECT_THAT(npu.failure(), HasSubstr("frame 1 of input 0 has not been written"));

  // 7 cycles in, 10 for the product, 1 for the pass and 7 out, at 2 ns each.
  bus.write(TlmChip::kStart, 1);
  sc_core::sc_start(49, sc_core::SC_NS);
  EXPECT_EQ(bus.read(TlmChip::kStatus), TlmChip::kBusy);
  EXPECT_EQ(bus.write(TlmChip::kStart, 1), tlm::TLM_GENERIC_ERROR_RESPONSE);
  sc_core::sc_start(2, sc_core::SC_NS);
  EXPECT_EQ(bus.read(TlmChip::kStatus), TlmChip::kIdle);
  EXPECT_EQ(bus.read(TlmChip::kCycles), 25);
  EXPECT_EQ(std::bit_cast<float>(bus.read(TlmChip::output_address(0))), 11);
}

}  // namespace
}  // namespace tilecast::test
