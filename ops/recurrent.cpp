// LSTM, GRU and RNN.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "ops/families.hpp"
#include "ops/recurrent.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

using recurrent::Cell;
using recurrent::Input;
using enum recurrent::Input;
using Recurrent = recurrent::Net;
using Activation = double (*)(double);

const std::map<std::string, Activation>& known_activations() {
  static const std::map<std::string, Activation> known = {
      {"Relu", [](double x) { return std::max(x, 0.0); }},
      {"Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"Tanh", [](double x) { return std::tanh(x); }}};
  return known;
}

/// One evaluation, with time as the first axis.
class Recurrence {
 public:
  Recurrence(const Recurrent& net, const Tensors& in)
      : net_(net),
        x_(time_first(in[kX]).to<double>()),
        w_(in[kW].to<double>()),
        r_(in[kR].to<double>()),
        bias_(or_zeros(optional_input(in, kBias), 2 * net.gates())),
        peepholes_(or_zeros(optional_input(in, kPeepholes), 3)),
        hidden_(or_zeros(time_first(optional_input(in, kInitialHidden)), net.batch)),
        cell_(or_zeros(time_first(optional_input(in, kInitialCell)), net.batch)),
        lengths_(optional_input(in, kLengths).present() ? in[kLengths].to<int64_t>()
                                                        : Shape(net.batch, net.steps)),
        y_(net.steps * hidden_.size()) {}

  Tensors run() {
    for (int64_t chain = 0; chain < net_.directions * net_.batch; ++chain) {
      const int64_t length = lengths_[chain % net_.batch];
      require(length >= 0 && length <= net_.steps, "a sequence length of {} is not from 0 to {}", length,
              net_.steps);
      const bool backwards = net_.reverse || chain >= net_.batch;
      for (int64_t i = 0; i < length; ++i) step(chain, backwards ? length - 1 - i : i);
    }
    const Shape state = {net_.directions, net_.batch, net_.hidden};
    const Tensor y = Tensor::from(net_.dtype, {net_.steps, net_.directions, net_.batch, net_.hidden}, y_);
    return {net_.batch_first ? y.transposed({2, 0, 1, 3}) : y,
            time_first(Tensor::from(net_.dtype, state, hidden_)),
            time_first(Tensor::from(net_.dtype, state, cell_))};
  }

 private:
  using Vector = std::vector<double>;

  Tensor time_first(const Tensor& tensor) const {
    return net_.batch_first && tensor.present() ? tensor.transposed({1, 0, 2}) : tensor;
  }

  Vector or_zeros(const Tensor& tensor, int64_t vectors) const {
    return tensor.present() ? tensor.to<double>() : Vector(net_.directions * vectors * net_.hidden);
  }

  /// Every gate's rows of W or of R times `vector`, with that matrix's bias.
  Vector project(Input matrix, const double* vector) const {
    const int64_t rows = net_.gates() * net_.hidden;
    const int64_t width = matrix == kW ? net_.inputs : net_.hidden;
    const double* weights = &(matrix == kW ? w_ : r_)[direction_ * rows * width];
    const double* bias = &bias_[(2 * direction_ + (matrix == kW ? 0 : 1)) * rows];
    Vector sums(rows);
    for (int64_t row = 0; row < rows; ++row)
      sums[row] = std::inner_product(vector, vector + width, weights + row * width, bias[row]);
    return sums;
  }

  Activation activation(int64_t number) const {
    return known_activations().at(net_.activation(direction_, number));
  }
  double activate(int64_t number, double sum) const {
    return activation(number)(std::clamp(sum, -net_.clip, net_.clip));
  }

  /// A chain is one direction of one item of the batch.
  void step(int64_t chain, int64_t time) {
    direction_ = chain / net_.batch;
    double* hidden = &hidden_[chain * net_.hidden];
    const Vector fed = project(kW, &x_[(time * net_.batch + chain % net_.batch) * net_.inputs]);
    const Vector kept = project(kR, hidden);
    Vector sums(fed.size());
    std::ranges::transform(fed, kept, sums.begin(), std::plus<>());
    switch (net_.cell) {
      case Cell::kRnn:
        std::ranges::transform(sums, hidden, [&](double sum) { return activate(0, sum); });
        break;
      case Cell::kGru: step_gru(fed, kept, sums, hidden); break;
      case Cell::kLstm: step_lstm(sums, hidden, &cell_[chain * net_.hidden]); break;
    }
    std::copy_n(hidden, net_.hidden, &y_[time * hidden_.size() + chain * net_.hidden]);
  }

  /// Its gates are update, reset and candidate.
  void step_gru(const Vector& fed, const Vector& kept, const Vector& sums, double* hidden) const {
    const int64_t size = net_.hidden;
    Vector reset(size);
    for (int64_t i = 0; i < size; ++i)
      reset[i] = activate(0, sums[size + i]) * (net_.linear_before_reset ? kept[2 * size + i] : hidden[i]);
    const Vector again = net_.linear_before_reset ? Vector() : project(kR, reset.data());
    for (int64_t i = 0; i < size; ++i) {
      const double update = activate(0, sums[i]);
      const double candidate =
          activate(1, fed[2 * size + i] + (again.empty() ? reset[i] : again[2 * size + i]));
      hidden[i] = (1 - update) * candidate + update * hidden[i];
    }
  }

  /// Its gates are input, output, forget and cell.
  void step_lstm(const Vector& sums, double* hidden, double* cell) const {
    const int64_t size = net_.hidden;
    for (int64_t i = 0; i < size; ++i) {
      const auto open = [&](int64_t gate) {
        return activate(0, sums[gate * size + i] + peepholes_[(direction_ * 3 + gate) * size + i] * cell[i]);
      };
      cell[i] = open(2) * cell[i] + open(0) * activate(1, sums[3 * size + i]);
      hidden[i] = open(1) * activation(2)(cell[i]);
    }
  }

  const Recurrent& net_;
  Vector x_, w_, r_, bias_, peepholes_, hidden_, cell_;
  std::vector<int64_t> lengths_;
  Vector y_;
  int64_t direction_ = 0;
};

std::vector<std::string> activations_of(const NodeView& node, Cell cell, int64_t directions) {
  const std::map<std::string, std::string> known = {
      {"relu", "Relu"}, {"sigmoid", "Sigmoid"}, {"tanh", "Tanh"}};
  std::vector<std::string> usual = {"tanh"};
  if (cell != Cell::kRnn) usual.insert(usual.begin(), "sigmoid");
  if (cell == Cell::kLstm) usual.emplace_back("tanh");
  const std::vector<std::string> names = node.has("activations") ? node.texts("activations") : usual;
  require(!names.empty() && names.size() % usual.size() == 0,
          "it has {} activations, but needs {} for each direction", names.size(), usual.size());
  std::vector<std::string> all;
  for (size_t i = 0; i < usual.size() * directions; ++i) {
    const std::string& name = names[i % names.size()];
    require(known.contains(lower_case(name)),
            "activation {} is not supported; those that are, are Relu, Sigmoid and Tanh", name);
    all.push_back(known.at(lower_case(name)));
  }
  return all;
}

}  // namespace

std::optional<Cell> recurrent::cell_of(const std::string& type) {
  if (type == "LSTM") return Cell::kLstm;
  if (type == "GRU") return Cell::kGru;
  return type == "RNN" ? std::optional(Cell::kRnn) : std::nullopt;
}

bool recurrent::fits_tiles(const std::string& type, const NodeView& node) {
  if (!cell_of(type) || node.has("clip") || node.has_input(kPeepholes) || node.is_constant(kX) ||
      !node.is_constant(kW) || !node.is_constant(kR) || !node.is_constant(kBias) ||
      !node.is_constant(kLengths))
    return false;
  const int64_t steps = node.shape(kX)[node.flag("layout") ? 1 : 0];
  return !node.has_input(kLengths) || std::ranges::min(node.constant(kLengths).to<int64_t>()) == steps;
}

Recurrent recurrent::net_of(const NodeView& node, Cell cell) {
  require(node.rank(kX) == 3 && node.rank(kR) == 3 && node.type(kX).count() > 0 && node.type(kR).count() > 0,
          "its input and weights must have 3 axes, none empty");
  require(!node.flag("input_forget"), "coupled input and forget gates are not supported");
  const std::string direction = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const Shape& x = node.shape(kX);
  const bool batch_first = node.flag("layout");
  const int64_t ways = direction == "bidirectional" ? 2 : 1;
  Recurrent net{.cell = cell,
                .steps = x[batch_first ? 1 : 0],
                .batch = x[batch_first ? 0 : 1],
                .inputs = x[2],
                .hidden = node.shape(kR)[2],
                .directions = ways,
                .reverse = direction == "reverse",
                .batch_first = batch_first,
                .linear_before_reset = node.flag("linear_before_reset"),
                .clip = node.real("clip", std::numeric_limits<double>::infinity()),
                .dtype = node.float_type(kX).dtype,
                .activations = activations_of(node, cell, ways)};
  require(net.clip > 0 && node.integer("hidden_size", net.hidden) == net.hidden,
          "clip or hidden_size is out of range");
  return net;
}

namespace {

Operator bind_recurrent(const NodeView& node, Cell cell) {
  const Recurrent net = recurrent::net_of(node, cell);
  const Shape& x = node.shape(kX);
  const bool batch_first = net.batch_first;
  const int64_t ways = net.directions;
  const Shape state = batch_first ? Shape{net.batch, ways, net.hidden} : Shape{ways, net.batch, net.hidden};
  const int64_t rows = net.gates() * net.hidden;
  const std::vector<Shape> shapes = {
      x,     {ways, rows, net.inputs}, {ways, rows, net.hidden}, {ways, 2 * rows}, {net.batch}, state,
      state, {ways, 3 * net.hidden}};
  for (size_t input = kW; input < shapes.size(); ++input) {
    if (input > kR && !node.has_input(input)) continue;
    require(node.shape(input) == shapes[input], "input {} has shape {}, but needs {}", input,
            shape_text(node.shape(input)), shape_text(shapes[input]));
  }
  Shape y = state;
  y.insert(y.begin() + (batch_first ? 1 : 0), net.steps);
  std::vector<TensorType> outputs = {{net.dtype, y}, {net.dtype, state}, {net.dtype, state}};
  outputs.resize(cell == Cell::kLstm ? 3 : 2);
  const auto evaluate = [=, count = outputs.size()](const Tensors& in) {
    Tensors results = Recurrence(net, in).run();
    results.resize(count);
    return results;
  };
  return {
      .outputs = outputs,
      .evaluate = evaluate,
      .form =
          form::HostOnly{
              "tiles run a cell that has scales for each token, and no clip, peepholes or lengths that vary"},
      .macs = element_count(y) * net.gates() * (net.inputs + net.hidden)};
}

}  // namespace

void add_recurrent_rules(OperatorRules& rules) {
  const auto add = [&](const char* type, Cell cell, std::vector<std::string> attributes) {
    // None of our activations reads an alpha or a beta.
    attributes.insert(attributes.end(), {"activations", "activation_alpha", "activation_beta", "clip",
                                         "direction", "hidden_size", "layout"});
    rules.push_back({type, attributes,
                     "with scales for each token, and no clip, peepholes or lengths that vary",
                     [=](const NodeView& node) { return bind_recurrent(node, cell); }});
  };
  add("RNN", Cell::kRnn, {});
  add("GRU", Cell::kGru, {"linear_before_reset"});
  add("LSTM", Cell::kLstm, {"input_forget"});
}

}  // namespace tilecast
