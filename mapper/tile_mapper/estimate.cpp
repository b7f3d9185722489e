#include "mapper/tile_mapper/estimate.hpp"

#include <span>

#include "program/model/attention_work.hpp"
#include "program/model/loads.hpp"

namespace tilecast {
namespace {

double real(int64_t count) { return static_cast<double>(count); }

class Estimator {
 public:
  Estimator(const CutModel& cut_model, const Portion& portion)
      : cut_model_(cut_model),
        arch_(cut_model.arch),
        portion_(portion),
        cut_(cut_model.layers[portion.layer]),
        layer_(*cut_.layer),
        cluster_(cut_.clusters[portion.cluster]) {}

  std::vector<UnitEstimate> replica(const Replication& replication, const PixelSet& windows,
                                    int64_t number) const {
    std::vector<UnitEstimate> units;
    const double share =
        real(windows.below(layer_.window.output_pixels())) / real(layer_.window.output_pixels());
    for (int64_t index = portion_.pieces.begin; index < portion_.pieces.end; ++index) {
      const Piece& piece = cluster_.pieces[index];
      UnitEstimate& unit = units.emplace_back(
          UnitEstimate{.key = {portion_.layer, portion_.cluster, piece.block, piece.index, number},
                       .portion = 0,
                       .piece = index,
                       .windows = windows,
                       .channels = cluster_.columns,
                       .rows = piece.rows(),
                       .copies = replication.copies});
      unit.weight_bits = cut_.weight_bits();
      unit.runs_on = cut_.runs_on;
      add_input(unit, piece, replication);
      if (cut_.attention) add_keys(unit, *cut_.attention);
      unit.always_shares = cut_.attention ? cut_.runs_on.is_engine : cut_.loop && !layer_.matrix;
      add_sums(unit, index == portion_.pieces.begin, share);
      if (index > 0) {
        add_steps(unit, {}, share, share);
      } else {
        add_steps(
            unit,
            std::span(layer_.steps).first(replication.pool_units > 0 ? cut_.first_pool : layer_.steps.size()),
            share, share);
        add_result(unit, replication.pool_units > 0 ? cut_.unpooled : cut_.output, share);
      }
    }
    return units;
  }

  /// In a layer without weights, these are all its units.
  UnitEstimate pool(const Replication& replication, int64_t index, int64_t replica) const {
    const auto edge = [&](int64_t at) {
      return cluster_.columns.begin + ceil_div(cluster_.columns.size() * at, replication.pool_units);
    };
    UnitEstimate unit{.key = {portion_.layer, portion_.cluster,
                              layer_.matrix ? cluster_.pieces.back().block + 1 : 0, index, replica},
                      .portion = 0,
                      .channels = {edge(index), edge(index + 1)},
                      .runs_on = cut_.runs_on};
    double input_share = 1;
    double share = 1;
    if (const auto& strips = cut_.pool_strips) {
      unit.pooled = strips->windows(replica, replication.pool_replicas);
      unit.windows = strips->inputs(unit.pooled);
      input_share = strips->input_share(replication.pool_replicas);
      share = real(unit.pooled.phases.size()) / real(unit.pooled.period);
    }
    unit.load.in =
        input_share * stream_cycles(layer_.matrix ? cut_.unpooled : cut_.input.front().stream, unit.channels);
    add_steps(unit, std::span(layer_.steps).subspan(layer_.matrix ? cut_.first_pool : 0), input_share, share);
    add_result(unit, cut_.output, share);
    return unit;
  }

 private:
  double stream_cycles(StreamId id, Range channels) const {
    return link_cycles(real(cut_model_.streams[id].stream.bytes_of(channels.size())), true, arch_.noc);
  }

  void add_input(UnitEstimate& unit, const Piece& piece, const Replication& replication) const {
    const Window& window = layer_.window;
    const double input_share = cut_.strips.input_share(replication.replicas);
    unit.load.in = input_share * stream_cycles(cut_.input.front().stream, piece.channels);
    if (!layer_.matrix) return;
    unit.read = ReadShape{.rows = unit.rows,
                          .columns = unit.channels.size(),
                          .row_width = std::min(layer_.matrix->group_outputs, unit.channels.size()),
                          .weight_bits = unit.weight_bits,
                          .input_bits = layer_.matrix->input_codes.bits(),
                          .is_on_engine = cut_.runs_on.is_engine};
    const int64_t lines = (window.z.span() - 1) * window.y.input + window.y.span() - 1;
    unit.buffer_bytes = static_cast<int64_t>(
        input_share * real((lines * window.x.input + window.x.kernel) * piece.channels.size()));
    if (cut_.runs_on.is_engine) unit.buffer_bytes += unit.read->stored_bytes();
  }

  void add_keys(UnitEstimate& unit, const Attention& attention) const {
    const auto ports = attention_ports(attention);
    for (size_t port = 1; port < ports.size(); ++port)
      unit.load.in += stream_cycles(cut_.sides[port - 1].front().stream, {0, ports[port].second});
    unit.attends = true;
    unit.rows = AttentionWork(attention, {arch_, cut_.runs_on.type}, cut_.runs_on.is_engine).rows();
    unit.buffer_bytes = attention_bytes(attention) + attention.new_keys() * attention.token_bytes();
  }

  /// Any unit of a merge tree may have a child. On a mesh of their own, sums do not add to the other flows.
  void add_sums(UnitEstimate& unit, bool is_first, double share) const {
    if (cluster_.pieces.size() == 1) return;
    const int64_t bytes = layer_.window.output_pixels() *
                          ceil_div(unit.channels.size() * arch_.tile_of(cut_.runs_on.type).sum_bits, 8);
    const double cycles = link_cycles(share * real(bytes), false, arch_.noc);
    unit.least_pace = std::max(cycles, unit.load.in);
    if (is_first || portion_.pieces.size() > 2)
      unit.load.in = arch_.noc.meshes() > 1 ? unit.least_pace : unit.load.in + cycles;
    if (!unit.key.is_root()) unit.load.out = cycles;
  }

  void add_steps(UnitEstimate& unit, std::span<const Step> steps, double share, double pooled_share) const {
    const EngineCycles work = engine_cycles({.read = unit.read,
                                             .copies = unit.copies,
                                             .lanes = unit.channels.size(),
                                             .windows = share * real(layer_.window.output_pixels()),
                                             .steps = steps,
                                             .pooled_share = pooled_share,
                                             .tile_type = cut_.runs_on.type,
                                             .attention = cut_.attention ? &*cut_.attention : nullptr,
                                             .attends_on_engine = cut_.runs_on.is_engine},
                                            arch_);
    unit.load.crossbar = work.crossbar;
    unit.load.vector = work.vector;
    for (const Step& step : steps) {
      if (const SideRead* read = side_read(step))
        unit.load.in +=
            share * stream_cycles(cut_.sides[read->side].front().stream, side_channels(step, unit.channels));
    }

    unit.least_pace = std::max({unit.least_pace, unit.load.crossbar, unit.load.vector,
                                cluster_.pieces.size() == 1 ? unit.load.in : 0});
    unit.buffer_bytes = std::max(cut_.buffer_bytes, unit.buffer_bytes + Unit::kSlotsPerCopy * unit.copies *
                                                                            unit.channels.size() *
                                                                            element_bytes(Element::kInt32));
  }

  void add_result(UnitEstimate& unit, StreamId stream, double share) const {
    if (stream == cut_.output) share *= real(cut_.share.phases.size()) / real(cut_.share.period);
    const double once = share * stream_cycles(stream, unit.channels);
    unit.load.out = once * real(std::max<int64_t>(1, cut_model_.streams[stream].readers));
    unit.least_pace = std::max(unit.least_pace, once);
  }

  const CutModel& cut_model_;
  const Arch& arch_;
  const Portion& portion_;
  const CutLayer& cut_;
  const Layer& layer_;
  const Cluster& cluster_;
};

}  // namespace

std::vector<UnitEstimate> estimate_replica(const CutModel& cut_model, const Portion& portion,
                                           const Replication& replication) {
  const PixelSet last =
      cut_model.layers[portion.layer].strips.windows(replication.replicas - 1, replication.replicas);
  return Estimator(cut_model, portion).replica(replication, last, 0);
}

UnitEstimate estimate_pool(const CutModel& cut_model, const Portion& portion,
                           const Replication& replication) {
  return Estimator(cut_model, portion).pool(replication, 0, replication.pool_replicas - 1);
}

std::vector<UnitEstimate> estimate_stage(const CutModel& cut_model, const Portions& portions,
                                         const std::vector<Replication>& replications) {
  std::vector<UnitEstimate> units;
  for (size_t index = 0; index < portions.size(); ++index) {
    const CutLayer& cut = cut_model.layers[portions[index].layer];
    const Replication& replication = replications[index];
    const Estimator estimator(cut_model, portions[index]);
    const size_t first = units.size();
    for (int64_t replica = 0;
         replica < replication.replicas && (cut.layer->matrix || replication.pool_units == 0); ++replica) {
      std::ranges::move(
          estimator.replica(replication, cut.strips.windows(replica, replication.replicas), replica),
          std::back_inserter(units));
    }
    for (int64_t replica = 0; replica < replication.pool_replicas; ++replica) {
      for (int64_t part = 0; part < replication.pool_units; ++part)
        units.push_back(estimator.pool(replication, part, replica));
    }
    for (size_t unit = first; unit < units.size(); ++unit) units[unit].portion = index;
  }
  return units;
}

}  // namespace tilecast
