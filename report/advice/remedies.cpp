#include "report/advice/remedies.hpp"

#include <cmath>
#include <set>

#include "program/model/loads.hpp"
#include "report/advice/proposals.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// A busiest part that works for less of the time than this is held up by waits.
constexpr double kNearlyFull = 0.8;
/// A change of a tile must take at least this share off its work.
constexpr double kLeastRelief = 0.1;

class RemedyFinder {
 public:
  explicit RemedyFinder(const Analysis& analysis)
      : analysis_(analysis),
        program_(analysis.program),
        arch_(analysis.program.arch),
        floor_(analysis.schedule.floor),
        bottleneck_(analysis.measured->steady.bottleneck),
        culprit_(bottleneck_.culprit),
        proposals_(analysis) {}

  std::vector<Remedy> run() {
    using enum Culprit::Part;
    switch (culprit_.part) {
      case kCrossbar:
      case kEngine:
      case kVector: relieve_tile(); break;
      case kLink: relieve_link(stage(), culprit_.at, culprit_.number); break;
      case kHostPort: relieve_host_port(stage(), culprit_.at); break;
      case kHostWork: relieve_host(); break;
      case kMemory: relieve_memory(analysis_.hardware.memories[culprit_.number]); break;
      case kWeightTransfer: relieve_transfer(); break;
      case kWeightWrites: relieve_writes(); break;
      case kNone: return {};
    }
    if (bottleneck_.utilization < kNearlyFull && !program_.stages.empty())
      program_.stages.size() > 1 ? overlap_stages() : shorten_waits();
    return proposals_.list();
  }

 private:
  const Stage& stage() const { return program_.stages[culprit_.stage]; }
  const TileConfig& tile() const { return arch_.tile_of(culprit_.number); }
  template <class Value>
  std::string tile_setting(const char* key, const Value& value) const {
    return setting(arch_.type_key(culprit_.number, key), value);
  }

  /// Only if the performance model says that the busiest tile then has less to do.
  bool speed_up_tile(const char* what, const std::vector<std::string>& settings) {
    const std::optional<Arch> chip = proposals_.changed_chip(settings);
    const auto work = [&](const Arch& arch) {
      const UnitWork own = tile_loads(stage(), arch).at(culprit_.at.router);
      return static_cast<double>(culprit_.part == Culprit::Part::kVector ? own.vector_cycles
                                                                         : own.crossbar_cycles);
    };
    return chip && work(*chip) <= (1 - kLeastRelief) * work(arch_) && proposals_.add(what, settings);
  }

  void speed_up_reads() {
    const TileView view(arch_, culprit_.number);
    const ArrayConfig& array = tile().array;
    const std::string adcs = tile_setting("array.adcs", 2 * crossbar_parts(tile()).adcs);
    const std::string step = tile_setting("array.read_ns", step_ns(view) / 2);
    const char* faster = "read the crossbars faster";
    if (const std::optional<int64_t> cycles = fixed_read_cycles(view)) {
      const std::string half = tile_setting("mvm_cycles", *cycles / 2);
      for (const auto& settings : {std::vector{half}, {half, adcs}, {half, step}, {half, adcs, step}}) {
        if (speed_up_tile(faster, settings)) return;
      }
      return;
    }
    const bool has_more_adcs = speed_up_tile("add ADCs", {adcs});
    const bool has_faster_reads = speed_up_tile(faster, {step});
    if (!has_more_adcs && !has_faster_reads) speed_up_tile(faster, {adcs, step});
    speed_up_tile("apply more bits of an input at once",
                  {tile_setting("array.dac_bits", 2 * array.dac_bits)});
    if (array.active_rows)
      speed_up_tile("read more rows at once", {tile_setting("array.active_rows", 2 * *array.active_rows)});
  }

  /// Spare tiles of the busiest one's type, or spare cells beside its weights.
  bool has_room_for_replicas() const {
    std::set<Position> used;
    bool has_cells = false;
    for (const Unit& unit : stage().units) {
      if (unit.runs_on.type == culprit_.number) used.insert(unit.position);
      has_cells |= unit.position == culprit_.at.router && culprit_.part == Culprit::Part::kCrossbar &&
                   unit.matrix && 2 * unit.matrix->rows() <= tile().rows &&
                   2 * unit.matrix->columns.size() <= tile().cols;
    }
    return has_cells || std::ssize(used) < floor_.living[culprit_.number];
  }

  void add_tiles() {
    const std::string replicate = "mapping.replicate=true";
    if (culprit_.number > 0) {
      const TileType& type = arch_.tile_types[culprit_.number - 1];
      if (type.places.empty())
        proposals_.add("add tiles of that type for replicas",
                       {tile_setting("count", 2 * type.count), replicate});
      return;
    }
    const auto grown = [](int32_t side, std::optional<int64_t> die) {
      return ceil_div(rounded_up(side * std::sqrt(2.0)), die.value_or(1)) * die.value_or(1);
    };
    proposals_.add("add tiles for replicas",
                   {setting("mesh.width", grown(program_.mesh.width, arch_.chiplets.width)),
                    setting("mesh.height", grown(program_.mesh.height, arch_.chiplets.height)), replicate});
  }

  void relieve_tile() {
    // Replicas share out a frame's pixels, and a token is only one.
    const bool may_replicate = !program_.prompt;
    if (may_replicate && has_room_for_replicas())
      proposals_.add("replicate the slow layers", {"mapping.replicate=true"});
    if (may_replicate && arch_.mapping.tiling != Tiling::kDense)
      proposals_.add("free tiles for replicas", {"mapping.tiling=dense", "mapping.replicate=true"});
    if (culprit_.part == Culprit::Part::kCrossbar) speed_up_reads();
    if (culprit_.part == Culprit::Part::kEngine)
      speed_up_tile("enlarge the matrix engines", {tile_setting("matrix_macs", 2 * tile().matrix_macs)});
    if (culprit_.part == Culprit::Part::kVector)
      speed_up_tile("widen the vector units", {tile_setting("vector_lanes", 2 * tile().vector_lanes)});
    if (may_replicate) add_tiles();
  }

  /// Twice the ports, each new one as far from the others as the edge allows. A flow keeps to one port, so
  /// they are of use only where several flows meet.
  void add_ports(const Stage& loaded, Attachment at) {
    const IdVector<FlowId, const HostTensor*> tensors = edge_tensors(loaded);
    std::map<bool, int64_t> flows;
    for (const FlowId id : loaded.flows.ids())
      flows[loaded.flows[id].source.has_value()] +=
          tensors[id] != nullptr && loaded.flows[id].host_port == at ? 1 : 0;
    if (std::max(flows[false], flows[true]) < 2) return;
    const auto memory = floor_.memory_ports.find(at);
    const Memory* owner =
        memory == floor_.memory_ports.end() ? nullptr : &analysis_.hardware.memories[memory->second];
    std::vector<Attachment> taken = floor_.host_ports;
    for (const auto& [port, number] : floor_.memory_ports) taken.push_back(port);
    std::vector<Attachment> free;
    for (int32_t port = 0; port < program_.mesh.routers() * kSides; ++port) {
      const Attachment place = attachment_at(program_.mesh, port);
      if (place.side != kLocal && program_.mesh.router_of(place.router) == place.router &&
          !program_.mesh.has_link(place.router, place.side) && !floor_.topology.is_cut_off(place.router) &&
          std::ranges::count(taken, place) == 0)
        free.push_back(place);
    }
    std::vector<std::string> names;
    for (const EdgePlace port : owner != nullptr ? owner->ports : arch_.host.ports)
      names.push_back(edge_place_text(port));
    const size_t had = names.size();
    while (names.size() < 2 * had && !free.empty()) {
      const auto farthest = std::ranges::max_element(free, {}, [&](Attachment place) {
        int32_t least = INT32_MAX;
        for (const Attachment other : taken) least = std::min(least, distance(place.router, other.router));
        return least;
      });
      names.push_back(edge_place_text(
          {farthest->side, farthest->side <= kWest ? farthest->router.y : farthest->router.x}));
      taken.push_back(*farthest);
      free.erase(farthest);
    }
    if (names.size() > had)
      proposals_.add(
          owner != nullptr ? "give that memory more ports" : "give the host more ports",
          {setting(owner != nullptr ? owner->key("ports") : "host.ports", "[" + join(names) + "]")});
  }

  void relieve_link(const Stage& loaded, Attachment at, int32_t mesh) {
    const NocConfig& noc = arch_.noc;
    const std::string wider = setting("noc.link_bits", 2 * noc.link_bits);
    const bool joins_routers = program_.mesh.has_link(at.router, at.side);
    if (floor_.topology.joins_dies(at)) {
      std::vector settings = {setting("chiplets.link_bits", 2 * arch_.chiplets.link_bits)};
      if (floor_.topology.die_link().flit_cycles == 1) settings.push_back(wider);
      proposals_.add("widen the links between dies", settings);
      if (arch_.chiplets.links &&
          *arch_.chiplets.links < std::max(floor_.topology.die().width, floor_.topology.die().height))
        proposals_.add("build more links between dies",
                       {setting("chiplets.links", 2 * *arch_.chiplets.links)});
    } else if (moves_whole_flits(loaded, at)) {
      proposals_.add("widen the links", {wider});
    }
    if (joins_routers) {
      proposals_.add("shorten the routes", {"mapping.placement=anneal"});
      if (arch_.mapping.effort < MappingEffort::kNormal)
        proposals_.add("let the mapper work longer", {"mapping.effort=normal"});
      proposals_.add("spread the routes", {"mapping.routing=balanced"});
    } else if (at.side != kLocal) {
      add_ports(loaded, at);
    }
    if (mesh == 0 && crosses(loaded, at, [](const Flow& flow) { return flow.kind == FlowKind::kMerge; }))
      proposals_.add("give partial sums their own mesh", {"noc.merge_network=separate"});
    // With longer packets than these, headers take too little to matter.
    constexpr int64_t kShortPacketFlits = 8;
    if (noc.packet_flits <= kShortPacketFlits)
      proposals_.add("send fewer headers",
                     {setting("noc.packet_flits", 4 * noc.packet_flits),
                      setting("noc.vc_depth", std::max(noc.vc_depth, 4 * noc.packet_flits))});
  }

  template <class Test>
  bool crosses(const Stage& loaded, Attachment at, const Test& is_wanted) const {
    return std::ranges::any_of(loaded.flows, [&](const Flow& flow) {
      bool is_there = source_of(flow, loaded) == at;
      for_each_exit(flow.route, [&](Position router, Side side) {
        is_there |= Attachment{router, side} == at;
      });
      return is_there && is_wanted(flow);
    });
  }

  /// A wider flit gains nothing if a whole frame of each flow fits in one already.
  bool moves_whole_flits(const Stage& loaded, Attachment at) const {
    return crosses(loaded, at,
                   [&](const Flow& flow) { return 8 * flow.bytes_per_frame() > arch_.noc.link_bits; });
  }

  void relieve_host_port(const Stage& loaded, Attachment at) {
    std::vector settings = {setting("host.bytes_per_cycle", 2 * arch_.host.bytes_per_cycle)};
    if (arch_.noc.byte_cycles(false) * arch_.host.bytes_per_cycle > 1 - kLeastRelief)
      settings.push_back(setting("noc.link_bits", 2 * arch_.noc.link_bits));
    proposals_.add("make the host's ports faster", settings);
    add_ports(loaded, at);
  }

  void relieve_host() {
    proposals_.add("leave the named operators to the tiles", {"mapping.host_operators=[]"});
    proposals_.add("make the host faster", {setting("host.ops_per_cycle", 2 * arch_.host_ops_per_cycle())});
  }

  void enlarge_batch() {
    if (program_.prompt) return;
    proposals_.add("load the weights once for more frames",
                   {setting("mapping.batch", 2 * arch_.mapping.batch)});
  }

  void relieve_memory(const Memory& memory) {
    const std::string faster = setting(memory.key("gb_per_s"), 2 * memory.gb_per_s);
    const double port_cycles = arch_.noc.byte_cycles(false) / static_cast<double>(memory.ports.size());
    if (port_cycles * memory.bytes_per_cycle > 1 - kLeastRelief) {
      proposals_.add("make that memory and its links faster",
                     {faster, setting("noc.link_bits", 2 * arch_.noc.link_bits)});
    } else {
      proposals_.add("make that memory faster", {faster});
    }
    if (std::ranges::count(memory.holds, Contents::kWeights) > 0) enlarge_batch();
  }

  /// By the link or the host's port that holds up the longest loading.
  void relieve_transfer() {
    double most = 0;
    std::function<void()> relieve = [] {};
    for (const Loading& loading : analysis_.schedule.loadings) {
      const Stage* loaded = &loading.stage;
      for (const LinkLoad& link : link_loads(*loaded, arch_.noc)) {
        const double cycles = link.flits * static_cast<double>(floor_.topology.link(link.at).flit_cycles);
        // All the links after a port may carry as much as it does, and it is the cause.
        const double weighed = link.is_injection ? cycles * 1.001 : cycles;
        if (weighed <= most) continue;
        most = weighed;
        relieve = [=, this] { relieve_link(*loaded, link.at, link.mesh); };
      }
      if (store_of(arch_, Contents::kWeights).is_memory) continue;
      for (const auto& port : host_loads(*loaded, arch_)) {
        if (port.second.sending <= most) continue;
        most = port.second.sending;
        relieve = [=, this] { relieve_host_port(*loaded, port.first); };
      }
    }
    enlarge_batch();
    relieve();
  }

  void relieve_writes() {
    enlarge_batch();
    for (const TileHardware& type : analysis_.hardware.types) {
      if (!arch_.tile_of(type.type).has_crossbar()) continue;
      proposals_.add("write the rows faster",
                     {setting(arch_.type_key(type.type, "write_cycles"), type.crossbar.write_cycles / 2)});
      if (type.crossbar.cell != Cell::kSram && arch_.cost_model == CostModel::kScaled)
        proposals_.add("use cells that are quick to write",
                       {setting(arch_.type_key(type.type, "array.cell"), "sram"),
                        setting(arch_.type_key(type.type, "write_cycles"), "auto")});
    }
  }

  void overlap_stages() {
    if (arch_.tile.has_crossbar() && arch_.tile.weight_banks == 1)
      proposals_.add("load one stage while another works", {"tile.weight_banks=2"});
    enlarge_batch();
  }

  void shorten_waits() {
    if (program_.prompt) {
      if (arch_.noc.router_cycles > 1)
        proposals_.add("shorten each hop", {setting("noc.router_cycles", arch_.noc.router_cycles - 1)});
      return;
    }
    for (int32_t type = 0; type < arch_.type_count(); ++type) {
      const std::optional<int64_t> kib = arch_.tile_of(type).buffer_kib;
      if (kib &&
          static_cast<double>(fullest_tile_kib(program_, type)) >= kNearlyFull * static_cast<double>(*kib))
        proposals_.add("shorten the waits for room", {setting(arch_.type_key(type, "buffer_kib"), 2 * *kib)});
    }
    proposals_.add("shorten the waits in routers",
                   {setting("noc.vcs", 2 * arch_.noc.vcs), setting("noc.vc_depth", 2 * arch_.noc.vc_depth)});
  }

  const Analysis& analysis_;
  const Program& program_;
  const Arch& arch_;
  const Floor& floor_;
  const Bottleneck& bottleneck_;
  const Culprit& culprit_;
  Proposals proposals_;
};

}  // namespace

std::vector<Remedy> likely_remedies(const Analysis& analysis) { return RemedyFinder(analysis).run(); }

std::string remedy_text(const Remedy& remedy) {
  return fmt::format("{} ({})", remedy.what, join(remedy.settings, " "));
}

std::string advice_sentence(const Analysis& analysis, const std::optional<Advice>& advice) {
  constexpr size_t kNamed = 3;
  const Bottleneck& bottleneck = analysis.measured->steady.bottleneck;
  if (bottleneck.culprit.part == Culprit::Part::kNone) return std::string(bottleneck.advice);
  std::vector<std::string> texts;
  if (advice) {
    for (const TriedRemedy& tried : advice->faster) texts.push_back(remedy_text(tried.remedy));
  } else {
    for (const Remedy& remedy : likely_remedies(analysis)) texts.push_back(remedy_text(remedy));
  }
  if (texts.empty())
    return advice ? "None of the likely remedies made it faster." : std::string(bottleneck.advice);
  texts.resize(std::min(texts.size(), kNamed));
  if (texts.size() > 1) texts.back().insert(0, "or ");
  texts[0][0] = static_cast<char>(std::toupper(texts[0][0]));
  const bool waits = !advice && bottleneck.utilization < kNearlyFull && analysis.program.stages.size() == 1;
  if (!waits) return join(texts) + ".";
  return join(texts) +
         (analysis.program.prompt
              ? ". A token waits for the one before, so all on its path counts, and not only that part."
              : ". Even that part often waits, so deeper routers or larger buffers may gain more.");
}

}  // namespace tilecast
