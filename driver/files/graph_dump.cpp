#include "driver/files/graph_dump.hpp"

#include <fmt/core.h>

#include "driver/files/earlier_files.hpp"
#include "report/text/dot.hpp"

namespace tilecast {

void GraphDump::watch(ConvertOptions& options) {
  if (!wanted_) return;
  options.shaping.after_pass = [this](const std::string& pass, const Graph& graph) {
    passes_.emplace_back(passes_.empty() ? pass : fmt::format("pass_{}_{}", passes_.size(), pass),
                         graph_dot(graph));
  };
}

void GraphDump::write(ResultFolder& folder, const Model& model, const Program* program) const {
  if (!wanted_) return;
  folder.supersede(earlier_graphs(folder.path()));
  for (const auto& [name, dot] : passes_) folder.append("graphs/" + name + ".dot", dot);
  folder.append("graphs/host.dot", graph_dot(model.host));
  for (size_t i = 0; i < model.devices.size(); ++i)
    folder.append(fmt::format("graphs/device_{}.dot", i), device_dot(model.devices[i]));
  if (program != nullptr) folder.append("graphs/tiles.dot", tiles_dot(*program));
}

}  // namespace tilecast
