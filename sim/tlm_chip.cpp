#include "sim/tlm_chip.hpp"

#include <cstring>

#include "support/error.hpp"

namespace tilecast {

TlmChip::TlmChip(const sc_core::sc_module_name& name, Program program, Runner runner)
    : sc_module(name),
      program_(std::move(program)),
      runner_(std::move(runner)),
      inputs_(program_.host.inputs.size()),
      outputs_(program_.host.outputs.size()) {
  socket.register_b_transport(this, &TlmChip::transport);
  // A method runs on the program's own stack. A thread's would be too small for a simulation.
  SC_METHOD(run);
  sensitive << started_;
  dont_initialize();
  SC_METHOD(finish);
  sensitive << finished_;
  dont_initialize();
}

void TlmChip::transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  if (payload.get_byte_enable_ptr() != nullptr)
    return payload.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
  if (payload.get_streaming_width() < payload.get_data_length())
    return payload.set_response_status(tlm::TLM_BURST_ERROR_RESPONSE);
  if (!payload.is_read() && !payload.is_write()) return payload.set_response_status(tlm::TLM_OK_RESPONSE);
  payload.set_response_status(payload.get_address() < kWindowBytes ? access_register(payload, delay)
                                                                   : access_window(payload));
}

tlm::tlm_response_status TlmChip::access_register(tlm::tlm_generic_payload& payload,
                                                  const sc_core::sc_time& delay) {
  const uint64_t address = payload.get_address();
  const unsigned length = payload.get_data_length();
  if (length != 4 && length != 8) return tlm::TLM_BURST_ERROR_RESPONSE;
  if (address % length != 0 || address >= kCycles + 8) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  if (payload.is_read()) {
    const std::array registers = {frames_, status_, cycles_};
    std::memcpy(payload.get_data_ptr(), reinterpret_cast<const std::byte*>(registers.data()) + address,
                length);
    return tlm::TLM_OK_RESPONSE;
  }
  if (address != kStart) return tlm::TLM_COMMAND_ERROR_RESPONSE;
  uint64_t frames = 0;
  std::memcpy(&frames, payload.get_data_ptr(), length);
  if (status_ == kBusy || frames == 0 || frames > kWindowBytes) return tlm::TLM_GENERIC_ERROR_RESPONSE;
  frames_ = frames;
  status_ = kBusy;
  started_.notify(delay);
  return tlm::TLM_OK_RESPONSE;
}

tlm::tlm_response_status TlmChip::access_window(tlm::tlm_generic_payload& payload) {
  const uint64_t window = payload.get_address() / kWindowBytes - 1;
  const uint64_t offset = payload.get_address() % kWindowBytes;
  const uint64_t end = offset + payload.get_data_length();
  const bool is_input = window % 2 == 0;
  auto& memories = is_input ? inputs_ : outputs_;
  if (window / 2 >= memories.size() || end > kWindowBytes) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  if (payload.is_write() && !is_input) return tlm::TLM_COMMAND_ERROR_RESPONSE;
  if (status_ == kBusy) return tlm::TLM_GENERIC_ERROR_RESPONSE;
  std::vector<std::byte>& memory = memories[window / 2];
  auto* const data = reinterpret_cast<std::byte*>(payload.get_data_ptr());
  if (payload.is_write()) memory.resize(std::max<size_t>(memory.size(), end));
  if (end > memory.size()) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  if (payload.is_write()) {
    std::copy(data, data + (end - offset), memory.data() + offset);
  } else {
    std::copy(memory.data() + offset, memory.data() + end, data);
  }
  return tlm::TLM_OK_RESPONSE;
}

void TlmChip::run() {
  failure_.clear();
  cycles_ = 0;
  outputs_.assign(outputs_.size(), {});
  try {
    std::vector<Tensors> frames;
    for (uint64_t frame = 0; frame < frames_; ++frame) {
      Tensors& tensors = frames.emplace_back();
      for (size_t input = 0; input < inputs_.size(); ++input) {
        const TensorType& type = input_type(input);
        const size_t bytes = type.count() * dtype_bytes(type.dtype);
        require((frame + 1) * bytes <= inputs_[input].size(), "frame {} of input {} has not been written",
                frame, input);
        tensors.push_back(Tensor::from_bytes(type.dtype, type.shape,
                                             std::span(inputs_[input]).subspan(frame * bytes, bytes)));
      }
    }
    std::vector<Tensors> results;
    cycles_ = runner_(program_, frames, results);
    for (const Tensors& result : results) {
      for (size_t output = 0; output < result.size(); ++output)
        outputs_[output].insert(outputs_[output].end(), result[output].bytes().begin(),
                                result[output].bytes().end());
    }
  } catch (const std::runtime_error& error) {
    failure_ = error.what();
  }
  finished_.notify(static_cast<double>(cycles_) / program_.arch.clock_mhz, sc_core::SC_US);
}

void TlmChip::finish() {
  status_ = failure_.empty() ? kIdle : kFailed;
  done_.notify();
}

}  // namespace tilecast
