#include "mapper/tile_mapper/wiring.hpp"

#include <set>

namespace tilecast {

Wiring::Wiring(const CutModel& cut_model, Stage& stage)
    : stage_(stage),
      host_ports_(std::ssize(cut_model.arch.host.ports)),
      spills_(store_of(cut_model.arch, Contents::kSpills)) {
  for (const StreamUse& use : cut_model.streams) {
    Wired& wired = streams_[add_stream(use.stream, std::ssize(streams_))];
    if (!use.from_host) continue;
    wired.tensor = {use.from_host->value, use.from_host->channel_axis, use.stream};
    wired.makers = {{{0, use.stream.channels}}};
  }
}

StreamId Wiring::add_stream(const Stream& stream, int64_t spill) {
  return streams_.add({{.channel_axis = 0, .stream = stream, .spill = spill}});
}

bool Wiring::is_made_here(StreamId stream) const {
  return std::ranges::any_of(streams_[stream].makers,
                             [](const Producer& maker) { return maker.unit.has_value(); });
}

Port Wiring::port(PortRole role, FlowKind kind, const Operand& operand, Range sent, Range kept,
                  const std::vector<PixelSet>& parts) {
  struct Need {
    std::optional<Range> channels;
    std::vector<Copy> copies;
  };
  std::map<std::pair<StreamId, size_t>, Need> needs;
  int64_t at = 0;
  for (const Box& box : operand) {
    // From the operand's channel numbers to the stream's.
    const int64_t shift = box.channels.begin - at;
    at += box.channels.size();
    const Range wanted = box.channels.overlap({sent.begin + shift, sent.end + shift});
    const std::vector<Producer>& makers = streams_[box.stream].makers;
    for (size_t maker = 0; !wanted.empty() && maker < makers.size(); ++maker) {
      const Range part = wanted.overlap(makers[maker].channels);
      if (part.empty()) continue;
      Need& need = needs[{box.stream, maker}];
      need.channels = need.channels.value_or(part).hull(part);
      const Range stored = part.overlap({kept.begin + shift, kept.end + shift});
      if (!stored.empty())
        need.copies.push_back({.from = stored.begin,
                               .to = stored.begin - shift - kept.begin,
                               .count = stored.size(),
                               .table = box.table});
    }
  }
  Port made{role, kept.size(), streams_[operand.front().stream].tensor.stream.element};
  for (auto& [source, need] : needs) {
    const Producer& maker = streams_[source.first].makers[source.second];
    if (need.copies.empty()) continue;
    std::set<PixelSet> carried;
    for (const PixelSet& part : parts) {
      if (const auto pixels = pixels_to_send(maker.pixels, part, streams_[source.first].tensor.stream.pixels))
        carried.insert(*pixels);
    }
    const Range channels = need.channels.value_or(Range());
    for (Copy& copy : need.copies) copy.from -= channels.begin;
    for (const PixelSet& pixels : carried)
      add_inlets(made, kind, source.first, maker, channels, pixels, need.copies,
                 streams_[source.first].tensor.spill.has_value());
  }
  return made;
}

void Wiring::send_to_host(StreamId stream, const std::optional<Transfer>& transfer) {
  const Wired& wired = streams_[stream];
  const Stream& whole = wired.tensor.stream;
  HostOutput output{transfer ? HostTensor{transfer->value, transfer->channel_axis, whole} : wired.tensor,
                    {PortRole::kInput, whole.channels, whole.element}};
  for (const Producer& maker : wired.makers) {
    // What an earlier stage made has been sent by that stage.
    if (!maker.unit && wired.tensor.spill) continue;
    add_inlets(output.port, FlowKind::kOutput, stream, maker, maker.channels, maker.pixels,
               {{.from = 0, .to = maker.channels.begin, .count = maker.channels.size()}}, !transfer);
  }
  stage_.outputs.push_back(std::move(output));
}

/// A whole tensor to or from the host is dealt out, pixel by pixel, so that each host port can take a share.
void Wiring::add_inlets(Port& port, FlowKind kind, StreamId stream, const Producer& maker, Range channels,
                        const PixelSet& pixels, const std::vector<Copy>& copies, bool is_spill) {
  const bool is_dealt = pixels.is_all() && (!maker.unit || kind == FlowKind::kOutput);
  const int64_t shares =
      is_dealt ? std::min(is_spill ? spills_.ports : host_ports_, streams_[stream].tensor.stream.pixels) : 1;
  for (int64_t share = 0; share < shares; ++share)
    port.inlets.push_back(
        {flow_for(kind, stream, maker, channels, is_dealt ? PixelSet{shares, {share, share + 1}} : pixels,
                  kind == FlowKind::kOutput && is_spill && spills_.is_memory),
         copies});
}

FlowId Wiring::flow_for(FlowKind kind, StreamId stream, const Producer& maker, Range channels,
                        const PixelSet& pixels, bool to_memory) {
  if (!maker.unit) kind = FlowKind::kInput;
  const auto [entry, is_new] = flows_.try_emplace({kind, stream, channels, pixels, maker.unit, to_memory});
  if (!is_new) return entry->second;
  Wired& wired = streams_[stream];
  if (!maker.unit && !wired.host_input) {
    wired.host_input = std::ssize(stage_.inputs);
    stage_.inputs.push_back({wired.tensor, {}});
  }
  const Stream& whole = wired.tensor.stream;
  Flow flow{.kind = kind,
            .tensor = whole.name,
            .source = maker.unit,
            .host_input = maker.unit ? 0 : wired.host_input.value_or(0),
            .channels = channels,
            .element = whole.element,
            .frame_pixels = whole.pixels,
            .pixels = pixels};
  flow.codes = whole.codes;
  return entry->second = stage_.flows.add(std::move(flow));
}

}  // namespace tilecast
