// The fields of a program, by the names that they have in its file. One list serves both writing and reading.
// These names are a stored format: add to them, but change none.
#pragma once

#include "program/program.hpp"

namespace tilecast::schema {

/// An archive is called with each field's name and a reference to it. A field that an earlier format lacks is
/// `added`: if a file does not have it, it keeps its default.
template <class Archive>
struct Fields {
  Archive& a;

  void of(Range& x) { a("begin", x.begin)("end", x.end); }
  void of(CodeRange& x) { a("low", x.low)("high", x.high); }
  void of(Position& x) { a("x", x.x)("y", x.y); }
  void of(MeshSize& x) {
    a("width", x.width)("height", x.height).added("tiles_per_router", x.tiles_per_router);
  }
  void of(Attachment& x) { a("router", x.router)("side", x.side); }
  void of(Hop& x) { a("router", x.router)("sides", x.sides)("first_child", x.first_child); }

  void of(TensorType& x) { a("dtype", x.dtype)("shape", x.shape); }
  void of(Quantization& x) {
    a("storage", x.storage)("scales", x.scales)("zero_points", x.zero_points)("axis", x.axis);
    a.added("narrow", x.narrow);
  }
  void of(Value& x) {
    a("name", x.name)("type", x.type)("quantization", x.quantization)("constant", x.constant);
  }
  void of(FusedNode& x) { a("name", x.name)("type", x.type); }
  void of(Node& x) {
    a("name", x.name)("type", x.type)("written_type", x.written_type)("inputs", x.inputs)("outputs",
                                                                                          x.outputs);
    a("attributes", x.attributes)("fused", x.fused)("host_reason", x.host_reason).added("macs", x.macs);
  }
  void of(GraphOutput& x) { a("name", x.name)("value", x.value); }
  void of(Graph& x) {
    a("opset", x.opset)("values", x.values)("nodes", x.nodes)("inputs", x.inputs)("outputs", x.outputs);
  }

  void of(WindowAxis& x) {
    a("input", x.input)("output", x.output)("kernel", x.kernel)("stride", x.stride)("dilation", x.dilation);
    a("pad_before", x.pad_before)("pad_after", x.pad_after)("spread", x.spread)("picks", x.picks);
  }
  void of(Window& x) { a("batch", x.batch)("y", x.y)("x", x.x).added("z", x.z); }
  void of(RowRun& x) { a("tap", x.tap)("channels", x.channels); }
  void of(Matrix& x) {
    a("runs", x.runs)("columns", x.columns)("group_inputs", x.group_inputs)("group_outputs", x.group_outputs);
    a("weights", x.weights)("zero_points", x.zero_points)("padding", x.padding);
    a.added("weight_codes", x.weight_codes).added("input_codes", x.input_codes);
  }
  void of(Rescale& x) {
    a("bias", x.bias)("multipliers", x.multipliers)("offsets", x.offsets)("zero", x.zero)("low", x.low)(
        "high", x.high);
  }
  void of(Leaky& x) { a("slopes", x.slopes); }
  void of(SideRead& x) { a("side", x.side)("repeat", x.repeat)("zero", x.zero); }
  void of(AddSide& x) { a("read", x.read)("multiplier", x.multiplier); }
  void of(MultiplySide& x) { a("read", x.read); }
  void of(Lookup& x) { a("entries", x.entries).added("size", x.size); }
  void of(Softmax& x) { a("exponentials", x.exponentials).added("is_fine", x.is_fine); }
  void of(Pool& x) {
    a("kind", x.kind)("window", x.window)("fill", x.fill)("outputs", x.outputs).added("weights", x.weights);
  }
  void of(RealStep& x) {
    a("kind", x.kind)("bias", x.bias)("scales", x.scales)("offsets", x.offsets)("read", x.read);
    a("side_has_codes", x.side_has_codes)("factor", x.factor)("zero", x.zero)("codes", x.codes);
    a("knots", x.knots)("width", x.width)("epsilon", x.epsilon);
  }
  void of(Attention& x) {
    a("batch", x.batch)("queries", x.queries)("keys", x.keys)("heads", x.heads)("key_heads", x.key_heads);
    a("key_width", x.key_width)("value_width", x.value_width)("scale", x.scale)("is_causal", x.is_causal);
    a("has_mask", x.has_mask)("bias_heads", x.bias_heads)("bias_width", x.bias_width);
    a("cache_tokens", x.cache_tokens)("streams_cache", x.streams_cache);
  }
  void of(PixelSet& x) { a("period", x.period)("phases", x.phases); }
  void of(Copy& x) { a("from", x.from)("to", x.to)("count", x.count)("table", x.table); }
  void of(Inlet& x) { a("flow", x.flow)("copies", x.copies)("capacity_pixels", x.capacity_pixels); }
  void of(Port& x) { a("role", x.role)("channels", x.channels)("element", x.element)("inlets", x.inlets); }
  void of(TileKey& x) {
    a("layer", x.layer)("cluster", x.cluster)("block", x.block)("index", x.index)("replica", x.replica);
  }
  void of(Unit& x) {
    a("key", x.key)("position", x.position)("window", x.window)("windows", x.windows)("matrix", x.matrix);
    a("channels", x.channels)("ports", x.ports)("steps", x.steps)("copies", x.copies)("corner", x.corner);
    a.added("runs_on", x.runs_on).added("attention", x.attention);
  }
  void of(RunsOn& x) { a("type", x.type)("is_engine", x.is_engine); }
  void of(Flow& x) {
    a("kind", x.kind)("tensor", x.tensor)("source", x.source)("host_input", x.host_input)("channels",
                                                                                          x.channels);
    a("element", x.element)("frame_pixels", x.frame_pixels)("pixels", x.pixels)(
        "queue_pixels", x.queue_pixels)("route", x.route);
    a("host_port", x.host_port)("sum_bits", x.sum_bits).added("codes", x.codes);
    a.added("gather_pixels", x.gather_pixels).added("hold_cycles", x.hold_cycles);
  }
  void of(Stream& x) {
    a("name", x.name)("pixels", x.pixels)("channels", x.channels)("element", x.element)
        .added("codes", x.codes);
  }
  void of(HostTensor& x) {
    a("value", x.value)("channel_axis", x.channel_axis)("stream", x.stream)("spill", x.spill);
  }
  void of(HostInput& x) { a("tensor", x.tensor)("after", x.after); }
  void of(HostOutput& x) { a("tensor", x.tensor)("port", x.port); }
  void of(Stage& x) { a("units", x.units)("flows", x.flows)("inputs", x.inputs)("outputs", x.outputs); }
  void of(Oqc& x) {
    a("name", x.name)("type", x.type)("input", x.input)("weight", x.weight)("output", x.output);
  }
  void of(Prompt& x) {
    a("tokens", x.tokens)("new_tokens", x.new_tokens)("stops", x.stops)("contexts", x.contexts);
  }
  void of(Fidelity& x) { a("frames", x.frames)("decibels", x.decibels)("equal_shares", x.equal_shares); }
  void of(LayerInfo& x) { a("operators", x.operators)("absorbed", x.absorbed)("macs", x.macs); }
  // A converted model is only ever read by the build that wrote it, so these names are free to change.
  void of(Box& x) { a("stream", x.stream)("channels", x.channels)("table", x.table); }
  void of(Layer& x) {
    a("operators", x.operators)("absorbed", x.absorbed)("input", x.input)("window", x.window)("matrix",
                                                                                              x.matrix);
    a("steps", x.steps)("sides", x.sides)("output", x.output)("macs", x.macs);
    a("attention", x.attention)("loop_layers", x.loop_layers);
  }
  void of(Transfer& x) { a("stream", x.stream)("value", x.value)("channel_axis", x.channel_axis); }
  void of(DeviceGraph& x) {
    a("streams", x.streams)("layers", x.layers)("inputs", x.inputs)("outputs", x.outputs);
  }
  void of(Model& x) {
    a("host", x.host)("devices", x.devices)("host_macs", x.host_macs)("no_values_reason", x.no_values_reason);
    a("fidelity", x.fidelity)("has_made_up_weights", x.has_made_up_weights)("prompt", x.prompt);
  }

  void of(Program& x) {
    a("model_name", x.model_name)("arch", x.arch)("mesh", x.mesh)("host_ports", x.host_ports)("layers",
                                                                                              x.layers);
    a("stages", x.stages)("host", x.host)("host_macs", x.host_macs)("no_values_reason", x.no_values_reason);
    a("model_sha256", x.model_sha256)
        .added("fidelity", x.fidelity)
        .added("has_made_up_weights", x.has_made_up_weights)
        .added("prompt", x.prompt);
  }
};

}  // namespace tilecast::schema
