#include "frontend/node_order.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <set>

#include "support/error.hpp"

namespace tilecast {
namespace {

/// Edges go from a node to those that it reads.
using Readings = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

class Orderer : public boost::default_dfs_visitor {
 public:
  Orderer(std::vector<Node>& from, std::vector<Node>& to) : from_(&from), to_(&to) {}

  void back_edge(Readings::edge_descriptor edge, const Readings& graph) const {
    refuse("{} depends on its own output; the graph must have no cycle",
           node_place((*from_)[boost::target(edge, graph)]));
  }
  void finish_vertex(size_t node, const Readings& /*graph*/) const {
    to_->push_back(std::move((*from_)[node]));
  }

 private:
  std::vector<Node>* from_;
  std::vector<Node>* to_;
};

}  // namespace

void put_nodes_in_order(Graph& graph) {
  std::set<ValueId> made;
  const auto make = [&](ValueId id) {
    require(!graph.values[id].constant && made.insert(id).second, "tensor '{}' is defined twice",
            graph.values[id].name);
  };
  std::ranges::for_each(graph.inputs, make);
  for (const Node& node : graph.nodes) {
    for (const auto& output : node.outputs) {
      if (output) make(*output);
    }
  }
  for (const GraphOutput& output : graph.outputs) {
    require(made.contains(output.value) || graph.values[output.value].constant,
            "no node makes the output '{}'", output.name);
  }
  const auto producers = graph.producers();
  Readings readings(graph.nodes.size());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const ValueId input : graph.variable_inputs(graph.nodes[index])) {
      require(made.contains(input), "{} reads '{}', which nothing makes", node_place(graph.nodes[index]),
              graph.values[input].name);
      if (const auto producer = producers[input]) boost::add_edge(index, *producer, readings);
    }
  }
  std::vector<Node> written = std::exchange(graph.nodes, {});
  std::vector<boost::default_color_type> colours(written.size());
  boost::depth_first_search(readings, Orderer(written, graph.nodes), colours.data());
  remove_dead_nodes(graph);
}

}  // namespace tilecast
