#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ir/text.hpp"
#include "ops/families.hpp"

namespace tilecast {
namespace {

enum Input : uint8_t { kX, kW, kR, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };

struct Lstm {
  int64_t steps;
  int64_t batch;
  int64_t inputs;
  int64_t hidden;
  int64_t directions;
  bool reverse;
  bool batch_first;
  double clip;
  DType dtype;
};

/// One evaluation, with time as the first axis. Gates are in ONNX's order: input, output, forget, cell.
class Recurrence {
 public:
  Recurrence(const Lstm& lstm, const Tensors& in)
      : lstm_(lstm),
        x_(time_first(in[kX]).to<double>()),
        w_(in[kW].to<double>()),
        r_(in[kR].to<double>()),
        bias_(or_zeros(optional_input(in, kBias), 8)),
        peepholes_(or_zeros(optional_input(in, kPeepholes), 3)),
        hidden_(or_zeros(time_first(optional_input(in, kInitialHidden)), lstm.batch)),
        cell_(or_zeros(time_first(optional_input(in, kInitialCell)), lstm.batch)),
        lengths_(optional_input(in, kLengths).present() ? in[kLengths].to<int64_t>()
                                                        : Shape(lstm.batch, lstm.steps)),
        y_(lstm.steps * hidden_.size()) {}

  Tensors run() {
    for (int64_t chain = 0; chain < lstm_.directions * lstm_.batch; ++chain) {
      const int64_t length = lengths_[chain % lstm_.batch];
      require(length >= 0 && length <= lstm_.steps, "a sequence length of {} is out of range", length);
      const bool backwards = lstm_.reverse || chain >= lstm_.batch;
      for (int64_t i = 0; i < length; ++i) step(chain, backwards ? length - 1 - i : i);
    }
    const Shape state = {lstm_.directions, lstm_.batch, lstm_.hidden};
    const Tensor y =
        Tensor::from(lstm_.dtype, {lstm_.steps, lstm_.directions, lstm_.batch, lstm_.hidden}, y_);
    return {lstm_.batch_first ? y.transposed({2, 0, 1, 3}) : y,
            time_first(Tensor::from(lstm_.dtype, state, hidden_)),
            time_first(Tensor::from(lstm_.dtype, state, cell_))};
  }

 private:
  Tensor time_first(const Tensor& tensor) const {
    return lstm_.batch_first && tensor.present() ? tensor.transposed({1, 0, 2}) : tensor;
  }
  std::vector<double> or_zeros(const Tensor& tensor, int64_t vectors) const {
    return tensor.present() ? tensor.to<double>()
                            : std::vector<double>(lstm_.directions * vectors * lstm_.hidden);
  }

  /// A chain is one direction of one item of the batch.
  void step(int64_t chain, int64_t time) {
    const int64_t size = lstm_.hidden;
    const int64_t direction = chain / lstm_.batch;
    const double* x = &x_[(time * lstm_.batch + chain % lstm_.batch) * lstm_.inputs];
    double* hidden = &hidden_[chain * size];
    double* cell = &cell_[chain * size];
    std::vector<double> gates(4 * size);
    for (int64_t gate = 0; gate < 4 * size; ++gate) {
      const int64_t row = direction * 4 * size + gate;
      const double bias = bias_[direction * 8 * size + gate] + bias_[(direction * 8 + 4) * size + gate];
      gates[gate] = std::inner_product(x, x + lstm_.inputs, &w_[row * lstm_.inputs], bias) +
                    std::inner_product(hidden, hidden + size, &r_[row * size], 0.0);
    }
    const auto limited = [&](double value) { return std::clamp(value, -lstm_.clip, lstm_.clip); };
    for (int64_t i = 0; i < size; ++i) {
      const auto open = [&](int64_t gate) {
        return 1 / (1 + std::exp(-limited(gates[gate * size + i] +
                                          peepholes_[(direction * 3 + gate) * size + i] * cell[i])));
      };
      cell[i] = open(2) * cell[i] + open(0) * std::tanh(limited(gates[3 * size + i]));
      y_[time * hidden_.size() + chain * size + i] = hidden[i] = open(1) * std::tanh(cell[i]);
    }
  }

  Lstm lstm_;
  std::vector<double> x_, w_, r_, bias_, peepholes_, hidden_, cell_;
  std::vector<int64_t> lengths_;
  std::vector<double> y_;
};

Operator bind_lstm(const NodeView& node) {
  require(node.rank(kX) == 3 && node.rank(kR) == 3 && node.type(kX).count() > 0 && node.type(kR).count() > 0,
          "its input and weights must have 3 axes, none empty");
  require(!node.flag("input_forget"), "coupled input and forget gates are not supported");
  const std::vector<std::string> activations = node.texts("activations");
  for (size_t i = 0; i < activations.size(); ++i) {
    require(lower_case(activations[i]) == (i % 3 == 0 ? "sigmoid" : "tanh"),
            "only the default activations are supported");
  }
  const std::string direction = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const Shape& x = node.shape(kX);
  const bool batch_first = node.flag("layout");
  const Lstm lstm{x[batch_first ? 1 : 0],
                  x[batch_first ? 0 : 1],
                  x[2],
                  node.shape(kR)[2],
                  direction == "bidirectional" ? 2 : 1,
                  direction == "reverse",
                  batch_first,
                  node.real("clip", std::numeric_limits<double>::infinity()),
                  node.float_type(kX).dtype};
  require(lstm.clip > 0 && node.integer("hidden_size", lstm.hidden) == lstm.hidden,
          "clip or hidden_size is out of range");
  const int64_t ways = lstm.directions;
  const Shape state =
      batch_first ? Shape{lstm.batch, ways, lstm.hidden} : Shape{ways, lstm.batch, lstm.hidden};
  const std::vector<Shape> shapes = {x,
                                     {ways, 4 * lstm.hidden, lstm.inputs},
                                     {ways, 4 * lstm.hidden, lstm.hidden},
                                     {ways, 8 * lstm.hidden},
                                     {lstm.batch},
                                     state,
                                     state,
                                     {ways, 3 * lstm.hidden}};
  for (size_t input = kW; input < shapes.size(); ++input) {
    if (input > kR && !node.has_input(input)) continue;
    require(node.shape(input) == shapes[input], "input {} has shape {}, but needs {}", input,
            shape_text(node.shape(input)), shape_text(shapes[input]));
  }
  Shape y = state;
  y.insert(y.begin() + (batch_first ? 1 : 0), lstm.steps);
  return {{{lstm.dtype, y}, {lstm.dtype, state}, {lstm.dtype, state}},
          [=](const Tensors& in) { return Recurrence(lstm, in).run(); },
          form::HostOnly{"it is recurrent, and flows carry nothing from one step to the next"},
          element_count(y) * 4 * (lstm.inputs + lstm.hidden)};
}

}  // namespace

void add_lstm_rules(OperatorRules& rules) {
  rules.push_back(
      {"LSTM", {"activations", "clip", "direction", "hidden_size", "input_forget", "layout"}, "", bind_lstm});
}

}  // namespace tilecast
