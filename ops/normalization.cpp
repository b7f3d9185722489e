#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "ops/families.hpp"

namespace tilecast {
namespace {

using Line = std::span<double>;

/// Calls `work(line, its number)` on a copy of each line along the middle axis, and gives the changed lines.
template <class Work>
Tensor map_lines(const Tensor& input, const AroundAxis& around, Work&& work) {
  std::vector<double> x = input.to<double>();
  std::vector<double> line(around.size);
  for (int64_t index = 0; !x.empty() && index < around.outer * around.inner; ++index) {
    double* first = &x[around.offset(index / around.inner, 0, index % around.inner)];
    for (int64_t i = 0; i < around.size; ++i) line[i] = first[i * around.inner];
    work(Line(line), index);
    for (int64_t i = 0; i < around.size; ++i) first[i * around.inner] = line[i];
  }
  return Tensor::from(input.dtype(), input.shape(), x);
}

/// Lines that take in every axis from `axis` on.
AroundAxis from_axis_on(const Shape& shape, int64_t axis) {
  return {{extent(shape, 0, axis), extent(shape, axis, std::ssize(shape))}, 1};
}

Operator bind_softmax(const NodeView& node, bool logarithm) {
  const int64_t axis = resolve_axis(node.integer("axis", node.opset() < 13 ? 1 : -1), node.rank(0));
  const AroundAxis around =
      node.opset() < 13 ? from_axis_on(node.shape(0), axis) : AroundAxis(node.shape(0), axis);
  TileForm form = form::Softmax{axis};
  if (around.size != node.shape(0)[axis])
    form = form::HostOnly{"it runs over several axes at once, as opsets before 13 have it"};
  if (logarithm) form = form::HostOnly{};
  return single(
      node.float_type(0),
      [=](const Tensors& in) {
        return map_lines(in[0], around, [=](Line line, int64_t /*index*/) {
          const double peak = std::ranges::max(line);
          double sum = 0;
          for (const double x : line) sum += std::exp(x - peak);
          for (double& x : line) x = logarithm ? x - peak - std::log(sum) : std::exp(x - peak) / sum;
        });
      },
      form);
}

Operator bind_lrn(const NodeView& node) {
  const int64_t size = node.integer("size");
  require(size >= 1 && size <= kMaxElements && node.rank(0) >= 2,
          "it needs a size of 1 or more, and an input with channels");
  const double alpha = node.real("alpha", 0.0001F) / static_cast<double>(size);
  return single(node.float_type(0),
                [=, beta = node.real("beta", 0.75), bias = node.real("bias", 1)](const Tensors& in) {
                  return map_lines(in[0], AroundAxis(in[0].shape(), 1), [=](Line line, int64_t /*index*/) {
                    const std::vector<double> x(line.begin(), line.end());
                    for (int64_t channel = 0; channel < std::ssize(x); ++channel) {
                      const Range near =
                          Range{channel - (size - 1) / 2, channel + size / 2 + 1}.overlap({0, std::ssize(x)});
                      const double squares = std::inner_product(x.begin() + near.begin, x.begin() + near.end,
                                                                x.begin() + near.begin, 0.0);
                      line[channel] /= std::pow(bias + alpha * squares, beta);
                    }
                  });
                });
}

/// To a mean of 0 and a variance of 1.
void standardize(Line line, double epsilon, bool centres = true) {
  const auto count = static_cast<double>(line.size());
  const double mean = centres ? std::accumulate(line.begin(), line.end(), 0.0) / count : 0;
  for (double& x : line) x -= mean;
  const double deviation =
      std::sqrt(std::inner_product(line.begin(), line.end(), line.begin(), 0.0) / count + epsilon);
  for (double& x : line) x /= deviation;
}

void require_per_channel(const NodeView& node, size_t inputs) {
  require(node.float_type(0).rank() >= 2, "its input has no channels");
  for (size_t input = 1; input < inputs; ++input) {
    require(node.type(input).count() == node.shape(0)[1], "input {} has shape {}, but there are {} channels",
            input, shape_text(node.shape(input)), node.shape(0)[1]);
  }
}

/// `in` is the node's inputs, of which the first is not read.
form::Affine batch_norm_affine(const Tensors& in, double epsilon, int64_t rank) {
  std::vector<double> scale = in[1].to<double>();
  std::vector<double> offset = in[2].to<double>();
  const std::vector<double> mean = in[3].to<double>();
  const std::vector<double> variance = in[4].to<double>();
  for (size_t channel = 0; channel < scale.size(); ++channel) {
    scale[channel] /= std::sqrt(variance[channel] + epsilon);
    offset[channel] -= mean[channel] * scale[channel];
  }
  Shape shape(rank, 1);
  shape[1] = std::ssize(scale);
  return {Tensor::from(DType::kFloat64, shape, scale), Tensor::from(DType::kFloat64, shape, offset)};
}

Operator bind_batch_norm(const NodeView& node) {
  require(!node.flag("training_mode"), "it is in training mode; export the model for inference");
  require_per_channel(node, 5);
  const double epsilon = node.real("epsilon", 1e-5F);
  const auto evaluate = [=](const Tensors& in) {
    const form::Affine affine = batch_norm_affine(in, epsilon, in[0].rank());
    return map_lines(in[0], from_axis_on(in[0].shape(), 2), [&](Line line, int64_t index) {
      const int64_t channel = index % affine.scale.count();
      for (double& x : line)
        x = x * affine.scale.data<double>()[channel] + affine.offset.data<double>()[channel];
    });
  };
  Tensors constants(5);
  for (size_t input = 1; input < constants.size(); ++input) {
    if (!node.is_constant(input))
      return single(node.type(0), evaluate, form::HostOnly{"its statistics are not constant"});
    constants[input] = node.constant(input);
  }
  return elementwise(single(node.type(0), evaluate, batch_norm_affine(constants, epsilon, node.rank(0))));
}

Operator bind_instance_norm(const NodeView& node) {
  require_per_channel(node, 3);
  return single(node.type(0), [epsilon = node.real("epsilon", 1e-5F)](const Tensors& in) {
    const std::vector<double> scale = in[1].to<double>();
    const std::vector<double> bias = in[2].to<double>();
    return map_lines(in[0], from_axis_on(in[0].shape(), 2), [&](Line line, int64_t index) {
      standardize(line, epsilon);
      for (double& x : line) x = x * scale[index % scale.size()] + bias[index % scale.size()];
    });
  });
}

/// An RMSNorm does not take the mean off.
Operator bind_layer_norm(const NodeView& node, bool centres) {
  const Shape& shape = node.float_type(0).shape;
  const AroundAxis around = from_axis_on(shape, resolve_axis(node.integer("axis", -1), node.rank(0)));
  require(broadcast(shape, node.shape(1)) == shape &&
              (!node.has_input(2) || broadcast(shape, node.shape(2)) == shape),
          "its scale or its bias does not suit an input of shape {}", shape_text(shape));
  return single(node.type(0), [=, epsilon = node.real("epsilon", 1e-5F)](const Tensors& in) {
    const std::vector<double> scale = in[1].broadcast_to(shape).to<double>();
    const std::vector<double> bias =
        (optional_input(in, 2).present() ? in[2] : real_scalar(0)).broadcast_to(shape).to<double>();
    return map_lines(in[0], around, [&](Line line, int64_t index) {
      standardize(line, epsilon, centres);
      for (int64_t i = 0; i < around.size; ++i)
        line[i] = line[i] * scale[index * around.size + i] + bias[index * around.size + i];
    });
  });
}

}  // namespace

void add_normalization_rules(OperatorRules& rules) {
  rules.insert(
      rules.end(),
      {
          {"Softmax",
           {"axis"},
           "in attention, or along the channels of real numbers or of an 8-bit tensor whose output is "
           "rounded",
           [](const NodeView& node) { return bind_softmax(node, false); }},
          {"LogSoftmax", {"axis"}, "", [](const NodeView& node) { return bind_softmax(node, true); }},
          {"LRN", {"alpha", "beta", "bias", "size"}, "", bind_lrn},
          {"BatchNormalization",
           {"epsilon", "momentum", "spatial", "training_mode"},
           "with constant statistics",
           bind_batch_norm},
          {"InstanceNormalization", {"epsilon"}, "", bind_instance_norm},
      });
  for (const std::string type : {"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}) {
    rules.push_back({type,
                     {"axis", "epsilon", "stash_type"},
                     "in a model with scales for each token",
                     [centres = type == "LayerNormalization"](const NodeView& node) {
                       return bind_layer_norm(node, centres);
                     }});
  }
}

}  // namespace tilecast
