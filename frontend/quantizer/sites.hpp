// Step 1: where tiles must round. The graph shaper itself says what it would fuse.
#pragma once

#include <map>
#include <set>

#include "ir/graph.hpp"

namespace tilecast {

struct PlannedLayer {
  /// In the model's order; the first names the layer.
  std::vector<FusedNode> operators;
  ValueId output;
};

struct Site {
  /// The site whose grid it shares, so that nothing is rounded twice on its way: itself, if there is none.
  ValueId leader;
  /// The layers to which it travels, by number.
  std::set<size_t> readers;
  bool is_softmax = false;
  /// Set if it is a site only because a table in its own layer reads it: the value that the table makes.
  std::optional<ValueId> table_output;
};

struct Sites {
  std::vector<PlannedLayer> layers;
  std::map<ValueId, Site> sites;
  /// For a value that an operator only chooses from one other value, such as a Reshape's: that value.
  std::map<ValueId, ValueId> chosen_from;
};

/// `host_operators` names the nodes that stay float.
Sites find_sites(const Graph& origin, const std::vector<std::string>& host_operators);

}  // namespace tilecast
