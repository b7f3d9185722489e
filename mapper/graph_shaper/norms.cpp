#include <algorithm>
#include <cmath>
#include <numeric>

#include "mapper/graph_shaper/sequence_passes.hpp"
#include "ops/graph_editor.hpp"
#include "ops/probe.hpp"

namespace tilecast {
namespace {

/// gain * (x - its mean, if that is taken off) / sqrt(the mean square of that + epsilon)
struct NormLaw {
  bool centres = false;
  double gain = 1;
  double epsilon = 0;

  Tensor of(const Tensor& rows) const {
    std::vector<double> x = rows.to<double>();
    const auto width = static_cast<double>(rows.shape().back());
    for (const Range range : pieces({0, std::ssize(x)}, rows.shape().back())) {
      const std::span row(x.begin() + range.begin, x.begin() + range.end);
      const double mean = centres ? std::accumulate(row.begin(), row.end(), 0.0) / width : 0;
      for (double& one : row) one -= mean;
      const double root =
          std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / width + epsilon);
      for (double& one : row) one *= gain / root;
    }
    return Tensor::from(DType::kFloat32, rows.shape(), x);
  }
};

double first_row_squares(const Tensor& rows) {
  const std::vector<double> x = rows.to<double>();
  return std::inner_product(x.begin(), x.begin() + rows.shape().back(), x.begin(), 0.0);
}

/// The gain shows in rows that dwarf epsilon, and epsilon in rows that it dwarfs.
std::optional<NormLaw> law_of(const Graph& graph, const Region& region) {
  const TensorType& root = graph.values[region.root].type;
  constexpr std::array kSizes = {1e4, 1e-7, 1e-2, 1.0};
  Tensors rows;
  Tensors results;
  for (const double size : kSizes) {
    rows.push_back(probe_rows(root.rank(), root.shape.back(), size));
    results.push_back(probe(graph, region.nodes, {{region.root, rows.back()}}).value_or(Tensor()));
    if (!results.back().present() || results.back().type() != rows.back().type()) return std::nullopt;
  }
  for (const bool centres : {false, true}) {
    NormLaw law{.centres = centres};
    law.gain = std::sqrt(first_row_squares(results[0]) / first_row_squares(law.of(rows[0])));
    const double loss = first_row_squares(law.of(rows[1])) / first_row_squares(results[1]);
    // With an epsilon of 1, rows so small are only centred.
    const double squares = first_row_squares(NormLaw{.centres = centres, .epsilon = 1}.of(rows[1]));
    law.epsilon = std::max(0.0, (loss - 1) * squares / static_cast<double>(root.shape.back()));
    if (std::ranges::equal(results, rows, [&](const Tensor& got, const Tensor& given) {
          return is_close(got, law.of(given), 1e-4);
        }))
      return law;
  }
  return std::nullopt;
}

}  // namespace

void find_norms(Graph& graph) {
  const auto producers = graph.producers();
  const auto may_join = [&](size_t index) {
    const Node& node = graph.nodes[index];
    return node.host_reason.empty() &&
           (node.type.starts_with("Reduce") || bind_operator(graph, node).elementwise);
  };
  for (size_t last = 0; last < graph.nodes.size(); ++last) {
    Node& node = graph.nodes[last];
    const std::vector<ValueId> inputs = graph.variable_inputs(node);
    const TensorType type = graph.values[output_of(node)].type;
    // It ends where rows meet a number for each row.
    if ((node.type != "Mul" && node.type != "Div") || inputs.size() != 2 || type.dtype != DType::kFloat32 ||
        type.rank() == 0 || type.count() == 0 || std::ranges::none_of(inputs, [&](ValueId id) {
          return graph.values[id].type.count() * type.shape.back() == type.count();
        }))
      continue;
    std::vector<Region> regions = regions_ending_at(graph, producers, last, may_join);
    std::ranges::reverse(regions);
    for (const Region& region : regions) {
      const Value& root = graph.values[region.root];
      const auto law = root.type == type && !root.quantization ? law_of(graph, region) : std::nullopt;
      if (!law) continue;
      Node norm{.name = node.name,
                .type = law->centres ? "LayerNormalization" : "RMSNormalization",
                .outputs = node.outputs};
      const Tensor gain =
          Tensor::filled(DType::kFloat32, {1}, std::abs(law->gain - 1) < 1e-5 ? 1 : law->gain);
      norm.inputs = {region.root,
                     graph.values.add({.name = node.name + "/gain", .type = gain.type(), .constant = gain})};
      norm.attributes["epsilon"] = Tensor::filled(DType::kFloat32, {}, law->epsilon);
      for (const size_t index : region.nodes) {
        if (index != last) norm.fused.push_back({graph.nodes[index].name, graph.nodes[index].shown_type()});
      }
      node = std::move(norm);
      break;
    }
  }
}

}  // namespace tilecast
