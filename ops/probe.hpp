// Finding what some nodes compute, by running them on tensors that are made for the purpose.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "ir/graph.hpp"

namespace tilecast {

/// Nodes by their index, whose only variable input is `root`.
struct Region {
  ValueId root;
  std::set<size_t> nodes;
};

/// One for each value through which all the data of node `last` passes, the nearest first. It goes back only
/// through nodes that `may_join`, and not beyond a value at which it `ends`.
std::vector<Region> regions_ending_at(const Graph& graph,
                                      const IdVector<ValueId, std::optional<size_t>>& producers, size_t last,
                                      const std::function<bool(size_t node)>& may_join,
                                      const std::function<bool(ValueId)>& ends = {});

/// The real result of the last of `nodes`, for these stored tensors, which need not have their values'
/// shapes. Absent if the nodes do not suit them.
std::optional<Tensor> probe(const Graph& graph, const std::set<size_t>& nodes,
                            const std::map<ValueId, Tensor>& given);

/// Seeded rows of `width` numbers about `size` in size, with a mean that is not 0, in a tensor of that rank.
Tensor probe_rows(int64_t rank, int64_t width, double size);
/// Whether each element is within that share of the largest that is wanted.
bool is_close(const Tensor& got, const Tensor& wanted, double share);

}  // namespace tilecast
