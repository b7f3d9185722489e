#include "mapper/graph_shaper/lowering.hpp"

#include <algorithm>
#include <numeric>

namespace tilecast {
namespace {

std::vector<double> per_channel(const Tensor& constant, const Shape& shape, int64_t axis) {
  Shape along(shape.size(), 1);
  along[axis] = shape[axis];
  if (constant.rank() > std::ssize(shape) || broadcast(constant.shape(), along) != along)
    throw Unfit{"its constant changes from pixel to pixel"};
  return constant.broadcast_to(along).to<double>();
}

const Quantization& rounding_of(const Value& output) {
  if (!output.quantization || !output.is_plain_8_bit())
    throw Unfit{"its output is not quantized to 8 bits with one scale"};
  return *output.quantization;
}

Tensor permuted_rows(const Tensor& weights, const std::vector<int32_t>& rows) {
  Tensor result(weights.dtype(), weights.shape());
  const int64_t width = weights.shape()[1];
  auto* to = result.writable<int8_t>();
  for (const int32_t row : rows) to = std::copy_n(weights.data<int8_t>() + row * width, width, to);
  return result;
}

}  // namespace

std::pair<Matrix, StepBuilder> lower_product(const form::Product& product, const Value& input,
                                             const Value& weights,
                                             const std::optional<Flattening>& flattening) {
  if (!input.quantization || !input.is_plain_8_bit())
    throw Unfit{"its input is not quantized to 8 bits with one scale"};
  if (!weights.constant || !weights.quantization || !is_8_bit(weights.quantization->storage))
    throw Unfit{"its weights are not quantized to 8 bits"};
  const Quantization& quantization = *weights.quantization;
  if (quantization.axis.value_or(product.weight_axis) != product.weight_axis)
    throw Unfit{"its weights' scale changes along an axis that is summed"};
  const Grid grid = Grid::of(*input.quantization);
  Matrix matrix;
  matrix.weights = to_stream(product.arrange(*weights.constant), 1);
  if (flattening) matrix.weights = permuted_rows(matrix.weights, flattening->columns);
  const int64_t taps = (flattening ? flattening->window : product.window).taps();
  const int64_t channels = matrix.weights.shape()[0] / taps;
  for (int64_t tap = 0; tap < taps; ++tap) matrix.runs.push_back({tap, {0, channels}});
  matrix.group_inputs = channels / product.groups;
  matrix.group_outputs = matrix.weights.shape()[1];
  matrix.columns = {0, product.groups * matrix.group_outputs};
  matrix.padding = grid.zero;
  matrix.weight_codes = quantization.codes_on_tiles();
  matrix.input_codes = grid.codes;
  std::vector<double> scales;
  for (int64_t column = 0; column < matrix.columns.end; ++column) {
    const size_t index = column % quantization.scales.size();
    scales.push_back(product.factor * quantization.scales[index]);
    matrix.zero_points.push_back(quantization.zero_points[index] -
                                 (quantization.storage == DType::kUint8 ? 128 : 0));
  }
  StepBuilder builder(grid, matrix, scales, product.token_codes ? std::vector<double>() : product.bias);
  if (product.token_codes) builder.scale_by_token({}, *product.token_codes);
  if (product.token_codes && !product.bias.empty())
    builder.affine(std::vector<double>(product.bias.size(), 1), product.bias);
  return {std::move(matrix), std::move(builder)};
}

SidePlan plan_side(const Shape& side, const Shape& lanes, int64_t channel_axis) {
  const int64_t missing = std::ssize(lanes) - std::ssize(side);
  SidePlan plan{channel_axis - missing};
  bool fits = plan.axis >= 0;
  for (int64_t axis = 0; fits && axis < std::ssize(lanes); ++axis) {
    const int64_t size = axis < missing ? 1 : side[axis - missing];
    if (axis == channel_axis) {
      plan.copies = lanes[axis] / size;
    } else {
      fits = size == 1 || plan.repeat == 1;
      plan.repeat *= lanes[axis] / size;
    }
  }
  if (!fits) throw Unfit{"its inputs broadcast in a way that streams of pixels cannot"};
  return plan;
}

int64_t lower_step(StepBuilder& builder, const TileForm& form, const Value& input, int64_t axis,
                   const Value& output) {
  const Shape& shape = input.type.shape;
  if (const auto* pooling = std::get_if<form::Pooling>(&form)) {
    if (pooling->input_axis != axis) throw Unfit{"it pools along the channels of its input"};
    builder.pool(*pooling);
    return pooling->output_axis;
  }
  if (const auto* real = std::get_if<form::Real>(&form)) {
    if (real->step.spans_lanes() && axis != 1) throw Unfit{"it does not run along the channels of its input"};
    builder.apply(real->step);
    return axis;
  }
  if (output.type.shape != shape) throw Unfit{"its constant is larger than its input"};
  std::visit(Overloaded{
                 [&](const form::Affine& affine) {
                   builder.affine(per_channel(affine.scale, shape, axis),
                                  per_channel(affine.offset, shape, axis));
                 },
                 [&](const form::Clamp& limits) { builder.clamp(limits); },
                 [&](const form::Slope& slope) { builder.slope(per_channel(slope.slopes, shape, axis)); },
                 [&](const form::Table& table) {
                   if (table.axis.value_or(axis) != axis)
                     throw Unfit{"its constant changes from pixel to pixel"};
                   builder.look_up(table.reals, output.is_plain_8_bit() ? output.quantization : std::nullopt);
                 },
                 [&](const form::Softmax& softmax) {
                   if (softmax.axis != axis) throw Unfit{"it does not run along the channels of its input"};
                   builder.softmax(rounding_of(output));
                 },
                 [&](const form::FineTable& table) { builder.look_up(table, rounding_of(output)); },
                 [](const auto& /*round*/) {},
             },
             form);
  return axis;
}

void lower_output(StepBuilder& builder, const Value& output) {
  if (output.is_real) return builder.make_real();
  if (!output.quantization) {
    if (builder.is_real()) return;
    // It may have to leave the layer as it is, and by then it is too late to turn back.
    StepBuilder(builder).close_wide();
    return;
  }
  builder.round(rounding_of(output));
}

Attention share_keys(Attention attention, Operand& keys, Operand& values) {
  const auto head_of = [](const Operand& operand, int64_t width, int64_t head) {
    return slice_operand(operand, {head * width, (head + 1) * width});
  };
  const auto are_alike = [&](int64_t a, int64_t b) {
    return head_of(keys, attention.key_width, a) == head_of(keys, attention.key_width, b) &&
           head_of(values, attention.value_width, a) == head_of(values, attention.value_width, b);
  };
  int64_t group = attention.heads;
  for (int64_t head = 1; head < attention.heads; ++head) {
    if (!are_alike(head - 1, head)) group = std::gcd(group, head);
  }
  Operand own_keys;
  Operand own_values;
  for (int64_t head = 0; head < attention.heads; head += group) {
    extend(own_keys, head_of(keys, attention.key_width, head));
    extend(own_values, head_of(values, attention.value_width, head));
  }
  keys = std::move(own_keys);
  values = std::move(own_values);
  attention.key_heads = attention.heads / group;
  return attention;
}

Pool shift_of_state(int64_t from_pixels, int64_t pixels, Range place) {
  std::vector<int32_t> picks(pixels, kPadding);
  std::iota(picks.begin() + place.begin, picks.begin() + place.end, 0);
  return {.kind = PoolKind::kPick,
          .window = Window::over(1, {WindowAxis::picking(from_pixels, picks)}),
          .outputs = {pixels, place}};
}

void measure_loops(DeviceGraph& graph) {
  for (int64_t index = std::ssize(graph.layers) - 1; index >= 0; --index) {
    Layer& layer = graph.layers[index];
    if (layer.loop_layers == 0) continue;
    const auto maker = std::ranges::find(graph.layers, layer.input.front().stream, &Layer::output);
    layer.loop_layers =
        std::max(maker - graph.layers.begin() - index, 1 + graph.layers[index + 1].loop_layers);
  }
  // Two states of one cell are in one loop.
  for (size_t index = 1; index < graph.layers.size(); ++index) {
    if (graph.layers[index].loop_layers > 0)
      graph.layers[index].loop_layers =
          std::max(graph.layers[index].loop_layers, graph.layers[index - 1].loop_layers - 1);
  }
}

}  // namespace tilecast
