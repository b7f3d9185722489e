// Graphs for Graphviz. Names from a model are only ever labels, and stay text.
#pragma once

#include <string>

#include "program/program.hpp"

namespace tilecast {

std::string graph_dot(const Graph& graph);
std::string device_dot(const DeviceGraph& graph);
std::string tiles_dot(const Program& program);

}  // namespace tilecast
