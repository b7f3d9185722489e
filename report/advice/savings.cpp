#include <bit>
#include <cmath>
#include <set>

#include "program/model/host_steps.hpp"
#include "program/model/loads.hpp"
#include "report/advice/proposals.hpp"
#include "report/advice/remedies.hpp"
#include "report/figures.hpp"

namespace tilecast {
namespace {

/// A part is shrunk no further than to where it would be this busy.
constexpr double kMostUse = 0.7;

class SavingFinder {
 public:
  explicit SavingFinder(const Analysis& analysis)
      : analysis_(analysis),
        program_(analysis.program),
        arch_(analysis.program.arch),
        interval_(static_cast<double>(analysis.measured->steady.interval_cycles)),
        proposals_(analysis) {}

  std::vector<Remedy> run() {
    if (program_.stages.empty()) return {};
    shrink_mesh();
    for (int32_t type = 0; type < arch_.type_count(); ++type) shrink_tiles(type);
    shrink_network();
    shrink_edge();
    return proposals_.list();
  }

 private:
  /// Offers the greatest power of two by which a part with that work could be slowed, and then just 2.
  void slow_down(const std::string& what, double cycles, const std::function<std::string(int64_t)>& slower) {
    constexpr double kMostFactor = 16;
    const auto room =
        static_cast<uint64_t>(std::min(kMostFactor, kMostUse * interval_ / std::max(1.0, cycles)));
    for (auto factor = static_cast<int64_t>(std::bit_floor(room)); factor > 2; factor /= 2) {
      if (proposals_.add(what, {slower(factor)})) break;
    }
    if (room >= 2) proposals_.add(what, {slower(2)});
  }

  void shrink_mesh() {
    const int64_t needed = tiles_used(program_) + program_.mesh.routers() -
                           analysis_.schedule.floor.living[0] - typed_tiles_used();
    const auto in_dies = [](int64_t side, std::optional<int64_t> die) {
      return ceil_div(side, die.value_or(1)) * die.value_or(1);
    };
    const int64_t width = in_dies(rounded_up(std::sqrt(static_cast<double>(needed))), arch_.chiplets.width);
    const int64_t height = in_dies(ceil_div(needed, width), arch_.chiplets.height);
    if (width * height < program_.mesh.routers())
      proposals_.add("leave out the unused tiles",
                     {setting("mesh.width", width), setting("mesh.height", height)});
  }

  int64_t typed_tiles_used() const {
    std::set<Position> places;
    for (const Stage& stage : program_.stages) {
      for (const Unit& unit : stage.units) {
        if (unit.runs_on.type > 0) places.insert(unit.position);
      }
    }
    return std::ssize(places);
  }

  void shrink_tiles(int32_t type) {
    const TileConfig& tile = arch_.tile_of(type);
    const auto key = [&](const char* name) { return arch_.type_key(type, name); };
    const std::string whose = type == 0 ? "" : " of " + arch_.type_name(type);
    EngineCycles work;
    for (const Stage& stage : program_.stages) {
      UnitWork most;
      for (const auto& [at, own] : tile_loads(stage, arch_)) {
        if (analysis_.schedule.floor.types[program_.mesh.index(at)] != type) continue;
        most = {std::max(most.crossbar_cycles, own.crossbar_cycles),
                std::max(most.vector_cycles, own.vector_cycles)};
      }
      work.crossbar += static_cast<double>(most.crossbar_cycles);
      work.vector += static_cast<double>(most.vector_cycles);
    }
    if (const int64_t kib = std::max<int64_t>(1, fullest_tile_kib(program_, type));
        kib < tile.buffer_kib.value_or(0))
      proposals_.add("shrink the buffers" + whose, {setting(key("buffer_kib"), kib)});
    if (program_.stages.size() == 1 && tile.weight_banks > 1)
      proposals_.add("leave out the spare banks" + whose, {setting(key("weight_banks"), 1)});
    slow_down("narrow the vector units" + whose, work.vector,
              [&](int64_t factor) { return setting(key("vector_lanes"), tile.vector_lanes / factor); });
    if (tile.matrix_macs > 0)
      slow_down("shrink the matrix engines" + whose, work.crossbar, [&](int64_t factor) {
        return setting(key("matrix_macs"), std::max<int64_t>(1, tile.matrix_macs / factor));
      });
    if (!tile.has_crossbar()) return;
    const std::optional<int64_t> fixed = fixed_read_cycles({arch_, type});
    slow_down("read the crossbars" + whose + " more slowly", work.crossbar, [&](int64_t factor) {
      return fixed ? setting(key("mvm_cycles"), *fixed * factor)
                   : setting(key("array.adcs"), crossbar_parts(tile).adcs / factor);
    });
  }

  /// For one frame, with its share of a batch's weights: the sum over stages of the most that `cycles` gives.
  double edge_to_edge(const std::function<double(const Stage&)>& cycles) const {
    double sum = 0;
    for (size_t index = 0; index < program_.stages.size(); ++index)
      sum += cycles(program_.stages[index]) +
             cycles(analysis_.schedule.loadings[index].stage) / static_cast<double>(arch_.mapping.batch);
    return sum;
  }

  double link_work(bool between_dies) const {
    const Topology& topology = analysis_.schedule.floor.topology;
    return edge_to_edge([&](const Stage& stage) {
      double most = 0;
      for (const LinkLoad& link : link_loads(stage, arch_.noc)) {
        if (topology.joins_dies(link.at) == between_dies)
          most = std::max(most, link.flits * static_cast<double>(topology.link(link.at).flit_cycles));
      }
      return most;
    });
  }

  void shrink_network() {
    const NocConfig& noc = arch_.noc;
    const double work = link_work(false);
    slow_down("narrow the links", work,
              [&](int64_t factor) { return setting("noc.link_bits", noc.link_bits / factor); });
    slow_down("use fewer virtual channels", work,
              [&](int64_t factor) { return setting("noc.vcs", noc.vcs / factor); });
    if (noc.vc_depth > noc.packet_flits)
      proposals_.add("use shallower virtual channels", {setting("noc.vc_depth", noc.packet_flits)});
    proposals_.add("leave out the second mesh", {"noc.merge_network=shared"});
    if (analysis_.schedule.floor.topology.has_dies())
      slow_down("narrow the links between dies", link_work(true), [&](int64_t factor) {
        return setting("chiplets.link_bits", arch_.chiplets.link_bits / factor);
      });
  }

  void shrink_edge() {
    const double port_work = edge_to_edge([&](const Stage& stage) {
      double most = 0;
      for (const auto& [at, port] : host_loads(stage, arch_)) {
        if (!analysis_.schedule.floor.memory_ports.contains(at))
          most = std::max({most, port.sending, port.receiving});
      }
      return most;
    });
    slow_down("make the host's ports slower", port_work, [&](int64_t factor) {
      return setting("host.bytes_per_cycle", arch_.host.bytes_per_cycle / static_cast<double>(factor));
    });
    if (const Cycle cycles = host_cycles(program_); cycles > 0)
      slow_down("make the host slower", static_cast<double>(cycles), [&](int64_t factor) {
        return setting("host.ops_per_cycle", arch_.host_ops_per_cycle() / static_cast<double>(factor));
      });
    for (const MemoryFigures& figures : memory_figures(program_, analysis_.schedule)) {
      const Memory& memory = figures.memory;
      slow_down(fmt::format("make the memory '{}' slower", memory.name), figures.busy_cycles,
                [&](int64_t factor) {
                  return setting(memory.key("gb_per_s"), memory.gb_per_s / static_cast<double>(factor));
                });
      const double mib =
          static_cast<double>(std::bit_ceil<uint64_t>(ceil_div(figures.used_bytes, 1024))) / 1024;
      if (memory.kind == MemoryKind::kSram && mib < memory.mib)
        proposals_.add(fmt::format("shrink the memory '{}'", memory.name), {setting(memory.key("mib"), mib)});
    }
  }

  const Analysis& analysis_;
  const Program& program_;
  const Arch& arch_;
  double interval_;
  Proposals proposals_;
};

}  // namespace

std::vector<Remedy> likely_savings(const Analysis& analysis) { return SavingFinder(analysis).run(); }

}  // namespace tilecast
