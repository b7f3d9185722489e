#include "mapper/noc_mapper/link_prices.hpp"

#include <array>

#include "program/model/margins.hpp"

namespace tilecast {

LinkPrices::LinkPrices(const Layout& layout, const std::vector<Net>& nets, const Topology& topology)
    : nets_(nets),
      topology_(topology),
      mesh_(topology.mesh()),
      headings_(topology.is_whole() ? 0 : mesh_.routers()),
      links_(static_cast<size_t>(mesh_.routers()) * kLocal * topology.noc().meshes()),
      trees_(nets.size()),
      changes_(links_.size() + 1),
      marks_(mesh_.routers()) {
  for (int32_t place = 0; place < mesh_.routers(); ++place) {
    positions_.push_back(mesh_.position(place));
    routers_.push_back(mesh_.index(mesh_.router_of(positions_.back())));
  }
  for (const Position at : layout.places) routers_of_tiles_.push_back(routers_[mesh_.index(at)]);
  for (size_t index = 0; topology.has_dies() && index < links_.size(); ++index) {
    const Attachment back = {positions_[index / kLocal % positions_.size()],
                             opposite(static_cast<Side>(index % kLocal))};
    if (!topology.joins_dies(back)) continue;
    links_[index].flit_cycles = static_cast<float>(topology.die_link().flit_cycles);
    links_[index].length = static_cast<float>(
        distance(topology.spot(back.router), topology.spot(mesh_.across(back.router, back.side))));
  }
  for (const Position at : layout.pressed) {
    for (const Side side : {kEast, kWest, kSouth, kNorth}) {
      if (mesh_.has_link(at, side))
        links_[mesh_.index(mesh_.across(at, side)) * kLocal + side].length +=
            static_cast<float>(kPressedToll);
    }
  }
  for (size_t net = 0; net < nets.size(); ++net) {
    trace(nets[net], trees_[net]);
    for (const int32_t link : trees_[net]) links_[link].bytes += nets[net].bytes;
  }
}

double LinkPrices::price(const LinkEntry& link, int64_t bytes) const {
  const auto load = static_cast<double>(bytes);
  return load * (link.length + link.flit_cycles * crowding(load * link.flit_cycles * per_busy_));
}

void LinkPrices::set_busy(double busy_bytes) {
  per_busy_ = 1 / busy_bytes;
  for (LinkEntry& link : links_) link.price = price(link, link.bytes);
}

double LinkPrices::busiest() const {
  double most = 0;
  for (const LinkEntry& link : links_)
    most = std::max(most, static_cast<double>(link.bytes) * link.flit_cycles);
  return most;
}

int64_t LinkPrices::pin_links() const {
  int64_t count = 0;
  for (size_t net = 0; net < nets_.size(); ++net)
    count += std::ssize(nets_[net].pins) * (std::ssize(trees_[net]) + 1);
  return count;
}

double LinkPrices::total() const {
  double sum = 0;
  for (const LinkEntry& link : links_) sum += link.price;
  return sum;
}

const Topology::Headings& LinkPrices::headings_from(int32_t source) {
  if (headings_[source].empty()) headings_[source] = topology_.headings_from(positions_[source]);
  return headings_[source];
}

/// From each end back towards the source, until it meets the tree.
void LinkPrices::trace(const Net& net, std::vector<int32_t>& links) {
  const int32_t source = routers_of_tiles_[net.pins[0]];
  const Position from = positions_[source];
  const Side* headings = headings_.empty() ? nullptr : headings_from(source).data();
  const int32_t row = mesh_.span().y * mesh_.width;
  const std::array<int32_t, kLocal> steps = {mesh_.span().x, -mesh_.span().x, row, -row};
  const int32_t first = net.is_merge ? (topology_.noc().meshes() - 1) * mesh_.routers() * kLocal : 0;
  const int64_t mark = marks_[source] = ++mark_;
  for (size_t pin = 1; pin < net.pins.size(); ++pin) {
    int32_t at = routers_of_tiles_[net.pins[pin]];
    const auto step_back = [&](Side heading) {
      marks_[at] = mark;
      links.push_back(first + at * kLocal + heading);
      at -= steps[heading];
    };
    if (headings != nullptr) {
      while (marks_[at] != mark) step_back(headings[at]);
      continue;
    }
    const Position to = positions_[at];
    const int32_t corner = from.y * mesh_.width + to.x;
    for (const Side down = to.y > from.y ? kSouth : kNorth; at != corner && marks_[at] != mark;)
      step_back(down);
    for (const Side along = to.x > from.x ? kEast : kWest; marks_[at] != mark;) step_back(along);
  }
}

double LinkPrices::change(std::span<const int32_t> /*tiles*/, std::span<const size_t> nets) {
  moved_.clear();
  new_links_.clear();
  for (const size_t net : nets) {
    const int64_t bytes = nets_[net].bytes;
    for (const int32_t link : trees_[net]) links_[link].more -= bytes;
    const size_t first = new_links_.size();
    trace(nets_[net], new_links_);
    for (size_t index = first; index < new_links_.size(); ++index) links_[new_links_[index]].more += bytes;
    moved_.emplace_back(net, new_links_.size());
  }
  // A link that the move leaves as it was is passed over, without a branch.
  size_t count = 0;
  const auto collect = [&](int32_t index) {
    const int64_t more = std::exchange(links_[index].more, 0);
    changes_[count] = {index, more};
    count += more != 0 ? 1 : 0;
  };
  for (const size_t net : nets) std::ranges::for_each(trees_[net], collect);
  std::ranges::for_each(new_links_, collect);
  changed_ = count;
  double sum = 0;
  for (const auto& [index, more] : std::span(changes_).first(changed_))
    sum += price(links_[index], links_[index].bytes + more) - links_[index].price;
  return sum;
}

void LinkPrices::keep_change(std::span<const int32_t> /*tiles*/) {
  for (const auto& [index, more] : std::span(changes_).first(changed_)) {
    LinkEntry& link = links_[index];
    link.bytes += more;
    link.price = price(link, link.bytes);
  }
  const int32_t* first = new_links_.data();
  for (const auto& [net, end] : moved_) {
    const int32_t* last = new_links_.data() + end;
    trees_[net].assign(std::exchange(first, last), last);
  }
}

}  // namespace tilecast
