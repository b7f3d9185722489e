// The chip as a part of someone else's SystemC platform. docs/cpp.md has the address map.
#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <functional>
#include <systemc>
#include <tlm>

#include "program/measurements.hpp"

namespace tilecast {

/// A loosely timed TLM-2.0 target. Frames are written to its memory and then started. They are simulated flit
/// by flit, in a SystemC context of their own, and their outputs can be read when that many cycles have
/// passed in the platform's.
class TlmChip final : public sc_core::sc_module {
 public:
  /// Registers of 64 bits, which may also be read or written as 32. Writing N to kStart runs the first N
  /// frames.
  static constexpr uint64_t kStart = 0x00;
  static constexpr uint64_t kStatus = 0x08;
  static constexpr uint64_t kCycles = 0x10;
  enum Status : uint8_t { kIdle, kBusy, kFailed };

  /// Each of the model's inputs and outputs has a window, with its frames end to end in the model's own type.
  static constexpr uint64_t kWindowBytes = uint64_t{1} << 30;
  static constexpr uint64_t input_address(uint64_t input) { return (2 * input + 1) * kWindowBytes; }
  static constexpr uint64_t output_address(uint64_t output) { return (2 * output + 2) * kWindowBytes; }

  /// The host's side of a run, such as the driver's `run_frames`.
  using Runner =
      std::function<Cycle(const Program&, const std::vector<Tensors>& inputs, std::vector<Tensors>& outputs)>;

  TlmChip(const sc_core::sc_module_name& name, Program program, Runner runner);

  tlm_utils::simple_target_socket<TlmChip> socket{"socket"};

  /// Notified as kStatus leaves kBusy.
  const sc_core::sc_event& done() const { return done_; }
  /// Why it is kFailed.
  const std::string& failure() const { return failure_; }
  /// Of one frame.
  const TensorType& input_type(size_t input) const {
    return program_.host.values[program_.host.inputs.at(input)].type;
  }
  const TensorType& output_type(size_t output) const {
    return program_.host.values[program_.host.outputs.at(output).value].type;
  }

 private:
  SC_HAS_PROCESS(TlmChip);
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  tlm::tlm_response_status access_register(tlm::tlm_generic_payload& payload, const sc_core::sc_time& delay);
  tlm::tlm_response_status access_window(tlm::tlm_generic_payload& payload);
  void run();
  void finish();

  Program program_;
  Runner runner_;
  std::vector<std::vector<std::byte>> inputs_;
  std::vector<std::vector<std::byte>> outputs_;
  uint64_t frames_ = 0;
  uint64_t status_ = kIdle;
  uint64_t cycles_ = 0;
  std::string failure_;
  sc_core::sc_event started_;
  sc_core::sc_event finished_;
  sc_core::sc_event done_;
};

}  // namespace tilecast
