#pragma once

#include <string>
#include <utility>
#include <vector>

#include "driver/files/result_folder.hpp"
#include "frontend/converter.hpp"
#include "program/program.hpp"

namespace tilecast {

/// Collects the Graphviz files of --dump-graphs. It does nothing unless it is wanted.
class GraphDump {
 public:
  explicit GraphDump(bool wanted) : wanted_(wanted) {}

  /// Has the converter show it the origin graph, and the graph after each pass.
  void watch(ConvertOptions& options);
  /// `program` is null if the model was not mapped.
  void write(ResultFolder& folder, const Model& model, const Program* program) const;

 private:
  bool wanted_;
  std::vector<std::pair<std::string, std::string>> passes_;
};

}  // namespace tilecast
