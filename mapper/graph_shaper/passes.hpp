// The shaper's passes, in the order in which they run. A node with a host_reason is left as it is.
#pragma once

#include "ir/device_graph.hpp"

namespace tilecast {

/// Refuses a name that is neither an operator type nor a node's.
void force_host_operators(Graph& graph, const std::vector<std::string>& names);
/// A float Cast of one of the model's own inputs or outputs becomes a builtin::kPortCast.
void mark_port_casts(Graph& graph);
void assume_int8(Graph& graph);
/// A Pad of zeros before a Conv becomes the Conv's own padding.
void fold_padding(Graph& graph);
/// An elementwise function of one tensor that steps cannot compute becomes a table, if its input is rounded,
/// or its output.
void tabulate(Graph& graph);
/// Fuses what tiles can run into layers, and groups those into device graphs.
Model partition(Graph graph);
/// A layer that only copies pixels joins the one before it where it can, and so does a layer without weights
/// after it.
void fuse_copies(DeviceGraph& graph);

}  // namespace tilecast
