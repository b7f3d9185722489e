#include "tests/support/random_chip.hpp"

#include "arch/load.hpp"
#include "arch/memories.hpp"
#include "arch/topology/floor.hpp"
#include "support/error.hpp"
#include "tests/support/support.hpp"

namespace tilecast::test {
namespace {

/// The mesh has two rows or more, and its place (0, 1) may be dead.
void add_random_types(Arch& arch, Random& random) {
  const auto set = [&](const std::string& key, int64_t low, int64_t high) {
    apply_setting(arch, key + "=" + std::to_string(random.between(low, high)));
  };
  arch.tile.weight_banks = random.between(1, 4);
  if (random.below(6) == 0) arch.tile.matrix_macs = random.between(1, 40);
  const int64_t spare = arch.mesh.width.value_or(4) * arch.mesh.height.value_or(4) - 2;
  if (spare < 2 || random.below(2) == 0) return;
  apply_setting(arch, "tile_types.engine.compute=none");
  set("tile_types.engine.count", 1, spare / 2);
  set("tile_types.engine.matrix_macs", 1, 200);
  set("tile_types.engine.vector_lanes", 1, 8);
  if (random.below(2) == 0)
    arch.mapping.tile_type = {{random.below(2) == 0 ? "depthwise" : "Conv", "engine"}};
  if (random.below(2) == 0) return;
  apply_setting(arch, "tile_types.small.places=[[0, 0]]");
  set("tile_types.small.crossbar.rows", 8, 30);
  set("tile_types.small.sum_bits", 24, 32);
  set("tile_types.small.weight_banks", 1, 3);
}

/// The places that it takes are on every mesh, and are not the host's.
void add_random_memories(Arch& arch, Random& random) {
  if (random.below(3) > 0) apply_setting(arch, fmt::format("host.ops_per_cycle={}", random.between(1, 64)));
  if (random.below(4) == 0) apply_setting(arch, "host.ops_per_cycle=free");
  arch.tile.array.endurance = 1 + 1e12 * random.unit();
  const auto add = [&](const std::string& name, const std::string& holds, const std::string& ports) {
    const std::string_view kind = kMemoryKindNames.at(random.below(kMemoryKindNames.size()));
    const double rate = 0.2 + 40 * random.unit();
    apply_setting(
        arch, fmt::format("memories.{}={{kind: {}, holds: [{}], ports: [{}], gb_per_s: {}, latency_ns: {}, "
                          "mib: 4, byte_pj: 3, area_mm2: 2}}",
                          name, kind, holds, ports, rate, random.below(80)));
  };
  const int64_t choice = random.below(6);
  if (choice == 0) add("both", "weights, spills", "south 0, east 0");
  if (choice == 1 || choice == 2) add("first", "weights", choice == 1 ? "south 0, east 0" : "south 0");
  if (choice == 2 || choice == 3) add("second", "spills, cache", "east 0");
}

/// A chip that this would leave without a port or a type of tile stays as it is.
void add_random_topology(Arch& arch, Random& random) {
  const Arch plain = arch;
  if (random.below(3) == 0) arch.noc.tiles_per_router = 2 * random.between(1, 2);
  if (random.below(2) == 0) {
    arch.chiplets = {.width = 2 * random.between(1, 2),
                     .height = 2,
                     .link_bits = random.between(8, 200),
                     .link_cycles = random.between(0, 30)};
    if (random.below(3) == 0) arch.chiplets.links = 1;
    if (random.below(3) == 0) arch.chiplets.vc_depth = 8;
  }
  if (arch.mesh.width && random.below(4) == 0) arch.noc.dead_links = {{{1, 1}, {2, 1}}};
  if (arch.mesh.width && random.below(3) == 0)
    arch.faults = {.tiles = 0.2 * random.unit(), .links = 0.2 * random.unit(), .seed = random.below(1000)};
  const auto keeps_every_type = [&] {
    require(std::ranges::min(choose_floor(arch, 1).living) > 0, "a type is dead");
  };
  if (refusal(keeps_every_type) != "not refused") arch = plain;
}

}  // namespace

Arch random_chip(Random& random) {
  Arch arch;
  arch.tile = {.rows = random.between(8, 60),
               .cols = random.between(3, 12),
               .mvm_cycles = random.between(1, 12),
               .vector_lanes = random.between(1, 16),
               .requant = static_cast<Requant>(random.below(2))};
  arch.noc = {.link_bits = random.between(8, 200),
              .vcs = random.between(1, 4),
              .vc_depth = random.between(2, 8),
              .packet_flits = random.between(2, 9),
              .router_cycles = random.between(1, 4),
              .link_cycles = random.between(0, 2)};
  arch.host.bytes_per_cycle = 0.3 + 8 * random.unit();
  arch.mapping.slice_align = random.below(2) == 0;
  arch.mapping.placement = static_cast<Placement>(random.below(8) == 0 ? 2 : random.below(2));
  arch.mapping.tiling = static_cast<Tiling>(random.below(2));
  arch.mapping.routing = static_cast<Routing>(random.below(2));
  arch.mapping.objective = static_cast<Objective>(random.below(2));
  arch.mapping.replicate = random.below(2) == 0;
  arch.mapping.batch = random.between(1, 4);
  arch.noc.merge_network = static_cast<MergeNetwork>(random.below(2));
  arch.tile.sum_bits = random.between(24, 32);
  arch.tile.array = {.cell_bits = random.between(1, 8),
                     .sign_pairs = random.below(2) == 0,
                     .dac_bits = random.between(1, 8),
                     .subarray_rows = random.between(4, 40),
                     .subarray_cols = 128,
                     .active_rows = random.between(3, 40)};
  arch.tile.analog.enabled = random.below(3) == 0;
  if (random.below(3) == 0) arch.tile.mvm_cycles.reset();
  if (random.below(3) == 0) arch.tile.buffer_kib = random.between(3, 6);
  if (random.below(3) > 0) arch.mesh = {random.between(1, 9), random.between(2, 9)};
  if (random.below(3) == 0) arch.mapping.dead_tiles = {{0, 1}};
  if (random.below(2) == 0)
    arch.host = {arch.host.bytes_per_cycle, random.below(30), {{kEast, 1}, {kNorth, 0}, {kWest, 0}}};
  arch.cost_model = random.below(4) == 0 ? CostModel::kFlat : CostModel::kScaled;
  arch.technology = {.node_nm = static_cast<double>(random.between(5, 180)), .volts = 0.3 + random.unit()};
  arch.tile.compute = random.below(4) == 0 ? Compute::kDigital : Compute::kAnalog;
  if (random.below(2) == 0) arch.tile.array.cell = static_cast<Cell>(random.below(3));
  arch.noc.toggle_share = random.unit();
  if (random.below(8) == 0) arch.mapping.frames_per_second = 1e4 + 1e6 * random.unit();
  if (random.below(8) == 0) arch.mapping.power_w = random.unit();
  add_random_types(arch, random);
  add_random_memories(arch, random);
  add_random_topology(arch, random);
  // Trials take longer than all the rest.
  arch.mapping.effort =
      random.below(8) == 0 ? MappingEffort::kNormal : static_cast<MappingEffort>(random.below(2));
  return arch;
}

}  // namespace tilecast::test
