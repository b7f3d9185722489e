// The chip among someone else's modules. Cycle counts are worked out as in stages_test.cpp.
#include "sim/chip_module.hpp"

#include <tlm_utils/simple_target_socket.h>

#include "sim/systemc/fresh_context.hpp"
#include "tests/support/net.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

struct UsersMemory : sc_core::sc_module {
  UsersMemory(const sc_core::sc_module_name& name, ChipModule& npu, double ns)
      : sc_module(name), cells(npu.memory_image("m")), byte_ns(ns) {
    socket.register_b_transport(this, &UsersMemory::transport);
    npu.memory_socket("m").bind(socket);
  }

  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    const size_t size = payload.get_data_length();
    if (payload.get_address() + size > cells.size())
      return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    std::byte* own = &cells[payload.get_address()];
    std::memcpy(payload.is_read() ? static_cast<void*>(payload.get_data_ptr()) : own,
                payload.is_read() ? static_cast<void*>(own) : payload.get_data_ptr(), size);
    delay += sc_core::sc_time(byte_ns * static_cast<double>(size), sc_core::SC_NS);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  tlm_utils::simple_target_socket<UsersMemory> socket{"socket"};
  std::vector<std::byte> cells;
  double byte_ns;
};

/// Answers each packet with its first byte plus one, after a delay.
struct UsersTile : sc_core::sc_module {
  SC_HAS_PROCESS(UsersTile);
  UsersTile(const sc_core::sc_module_name& name, TilePort& tile, FlowId flow)
      : sc_module(name), port(tile), output(flow) {
    SC_METHOD(take);
    sensitive << port.packet_waits();
    dont_initialize();
    SC_METHOD(answer);
    sensitive << ready;
    dont_initialize();
  }

  void take() {
    const std::optional<TilePacket> packet = port.receive();
    if (!packet) return;
    result = {static_cast<std::byte>(static_cast<int>(packet->bytes[0]) + 1)};
    ready.notify(100, sc_core::SC_NS);
  }
  void answer() { port.send(output, result); }

  TilePort& port;
  FlowId output;
  sc_core::sc_event ready;
  std::vector<std::byte> result;
};

/// Has nothing to do with the chip, but is due in every cycle until `cycles` have passed.
struct Bystander : sc_core::sc_module {
  SC_HAS_PROCESS(Bystander);
  Bystander(const sc_core::sc_module_name& name, Cycle cycles) : sc_module(name), left(cycles) {
    SC_METHOD(tick);
  }

  void tick() {
    if (--left > 0) next_trigger(1, sc_core::SC_NS);
  }

  Cycle left;
};

class OpenChip : public testing::Test {
 protected:
  Program two_stages(const std::string& holds) {
    output = net.dense(net.dense(net.round(net.input({1, 16})), 16), 8);
    return net.map({output}, chip({"mesh=1x1", "tile.mvm_cycles=10", "tile.write_cycles=0", "mapping.batch=2",
                                   "memories.m={kind: ddr4, latency_ns: 60, holds: [" + holds + "]}"}));
  }

  Program one_product() {
    output = net.round(net.op("MatMul", {net.round(net.input({1, 2})), net.weights({2, 1}, {3, -1})}));
    return net.map({output}, chip());
  }

  std::vector<Tensors> run_on(ChipModule& npu, const std::vector<Tensors>& frames) {
    std::vector<Tensors> results;
    values =
        host_values(npu.program(), {[frames](int64_t frame) { return frames[frame]; },
                                    [&](int64_t /*frame*/, const Tensors& own) { results.push_back(own); }});
    npu.start(std::ssize(frames), values.get());
    sc_core::sc_start();
    return results;
  }

  Net net;
  ValueId output;
  std::unique_ptr<HostValues> values;
};

TEST_F(OpenChip, TakesTheCyclesOfARunAtEachStart) {
  const Program program = two_stages("weights, spills");
  const Cycle cycles = run_program(program, 3, std::nullopt).run.cycles;
  const FreshContext context;
  ChipModule npu("npu", program);
  for (int start = 0; start < 2; ++start) {
    const std::vector<Tensors> frames = {net.random_inputs(), net.random_inputs(), net.random_inputs()};
    EXPECT_EQ(run_on(npu, frames).back(), infer(net.convert({output}), frames.back()));
    EXPECT_EQ(npu.counters().cycles, cycles);
    EXPECT_FALSE(npu.is_busy());
  }
  npu.start(1);
  EXPECT_THAT(refusal([&] { npu.start(1); }), HasSubstr("while it is busy"));
  EXPECT_THAT(refusal([&] { npu.memory_socket("m"); }), HasSubstr("not among the module's OpenParts"));
}

TEST_F(OpenChip, TakesTheSameCyclesBesideOtherModules) {
  const ValueId x = net.conv(net.round(net.input({1, 8, 12, 12})), 8, 3);
  output = net.round(net.op("Add", {x, net.conv(net.conv(net.conv(x, 16), 12, 3), 8)}));
  for (const std::string mesh : {"mesh=1x2", "mesh=2x2", "mesh=3x2"}) {
    const Program program =
        net.map({output}, chip({mesh, "tile.mvm_cycles=3", "tile.vector_lanes=4", "mapping.tiling=dense",
                                "tile.crossbar={rows: 160, cols: 16}"}));
    const auto cycles_beside = [&](Cycle ticks) {
      const FreshContext context;
      ChipModule npu("npu", program);
      const Bystander bystander("bystander", ticks);
      npu.start(3);
      sc_core::sc_start();
      return npu.counters().cycles;
    };
    const Cycle alone = cycles_beside(0);
    EXPECT_EQ(cycles_beside(alone), alone) << mesh;
  }
}

TEST_F(OpenChip, WaitsForASlowerMemory) {
  const Program program = two_stages("weights");
  for (const int byte_ns : {1, 5}) {
    const FreshContext context;
    ChipModule npu("npu", program, {.memories = {"m"}});
    const UsersMemory memory("memory", npu, byte_ns);
    npu.start(1);
    sc_core::sc_start();
    // With weights from the host it takes 85 cycles. Nothing overlaps the two reads, of 384 bytes in all.
    EXPECT_EQ(npu.counters().cycles, 85 + 2 * 60 + 384 * byte_ns);
  }
}

TEST_F(OpenChip, ComputesWithTheBytesThatTheUsersMemoryGives) {
  const Program program = two_stages("weights, spills");
  const FreshContext context;
  ChipModule npu("npu", program, {.memories = {"m"}});
  UsersMemory memory("memory", npu, 1);
  const std::vector<Tensors> frames = {net.random_inputs(), net.random_inputs(), net.random_inputs()};
  const Tensors expected = infer(net.convert({output}), frames.back());
  EXPECT_EQ(run_on(npu, frames).back(), expected);
  std::fill_n(memory.cells.begin(), 128, std::byte{0});
  EXPECT_NE(run_on(npu, frames).back(), expected);
  memory.cells.resize(10);
  EXPECT_THAT(run_on(npu, frames), testing::IsEmpty());
  EXPECT_THAT(refusal([&] { npu.counters(); }),
              HasSubstr("memories.m gave TLM_ADDRESS_ERROR_RESPONSE for a read of 256 bytes at 0x0"));
}

TEST_F(OpenChip, LetsAModuleStandInForATile) {
  const Program program = one_product();
  const FreshContext context;
  ChipModule npu("npu", program, {.tiles = {{0, 0}}});
  UsersTile tile("tile", npu.tile_port({0, 0}), program.stages[0].outputs[0].port.inlets[0].flow);
  EXPECT_THAT(run_on(npu, {{floats({1, 2}, {5, 4})}}).at(0)[0].to<float>(), ElementsAre(5 + 1));
  EXPECT_EQ(npu.counters().cycles, 7 + 100 + 1 + 7);
  tile.output = program.stages[0].units[UnitId(0)].ports[0].inlets[0].flow;
  run_on(npu, {{floats({1, 2}, {5, 4})}});
  EXPECT_THAT(refusal([&] { npu.counters(); }), HasSubstr("does not start at this tile"));
}

TEST_F(OpenChip, RefusesPartsThatItLacks) {
  const Program program = one_product();
  for (const auto& [parts, message] :
       {std::pair<OpenParts, std::string>{{.memories = {"m"}}, "has no memory 'm'"},
        {{.tiles = {{3, 0}}}, "has no unit at"}}) {
    const FreshContext context;
    const OpenParts& open = parts;
    EXPECT_THAT(refusal([&] { const ChipModule npu("npu", program, open); }), HasSubstr(message));
  }
}

}  // namespace
}  // namespace tilecast::test
