// The shaper's passes, in the order in which they run. A node with a host_reason is left as it is.
#pragma once

#include "ir/device_graph.hpp"

namespace tilecast {

/// Refuses a name that is neither an operator type nor a node's.
void force_host_operators(Graph& graph, const std::vector<std::string>& names);
/// A float Cast of one of the model's own inputs or outputs becomes a builtin::kPortCast.
void mark_port_casts(Graph& graph);
/// Gives a made-up scale to all weights, and to each float value that `has_scale`.
void assume_int8(Graph& graph, const IdVector<ValueId, uint8_t>& has_scale);
/// A Pad of zeros before a Conv becomes the Conv's own padding.
void fold_padding(Graph& graph);
/// An elementwise function of one tensor that steps cannot compute becomes a table, if its input is rounded,
/// or its output.
/// Of a real tensor, it becomes a curve.
void tabulate(Graph& graph);
/// Fuses what tiles can run into layers, and groups those into device graphs.
Model partition(Graph graph);
/// A layer that only copies pixels joins the one before it where it can, and so does a layer without weights
/// after it.
void fuse_copies(DeviceGraph& graph);
/// A real result that only the host reads is sent as float32, since logits that are close differ in their low
/// bits.
void widen_results(DeviceGraph& graph);

}  // namespace tilecast
