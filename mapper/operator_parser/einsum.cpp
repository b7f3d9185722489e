// Einsum as transposes, sums and matrix products, so that one with constant weights runs on tiles.
#include <algorithm>
#include <cctype>

#include "mapper/operator_parser/rewriter.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

/// A tensor, with a letter for each axis. Those of an ellipsis are characters below any letter, from the
/// last.
struct Term {
  ValueId value;
  std::string labels;
};

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

template <class Keeps>
std::string those(std::string labels, const Keeps& keeps) {
  std::erase_if(labels, [&](char label) { return !keeps(label); });
  return labels;
}

std::string without_ellipsis(std::string text, int64_t axes) {
  const size_t dots = text.find("...");
  if (dots != std::string::npos) text.erase(dots, 3);
  require(
      std::ranges::all_of(text, [](char letter) { return std::isalpha(static_cast<uint8_t>(letter)) != 0; }),
      "its equation may have only letters, commas, one ellipsis in a term, and ->");
  for (int64_t axis = 0; dots != std::string::npos && axis < axes; ++axis)
    text.insert(dots, 1, static_cast<char>('@' - axis));
  return text;
}

class Contraction {
 public:
  explicit Contraction(Rewriter& node) : node_(node) {
    std::string equation = join(node.texts("equation"));
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    const std::vector<std::string> texts = split(equation.substr(0, arrow), ',');
    require(texts.size() == node.inputs(), "its equation has {} terms for {} inputs", texts.size(),
            node.inputs());
    std::string all;
    for (size_t i = 0; i < texts.size(); ++i) {
      const std::string labels = without_ellipsis(texts[i], node.rank(i) - std::ssize(texts[i]) + 3);
      require(std::ssize(labels) == node.rank(i), "term '{}' does not suit an input of shape {}", texts[i],
              shape_text(node.shape(i)));
      for (size_t axis = 0; axis < labels.size(); ++axis) {
        int64_t& size = sizes_.try_emplace(labels[axis], 1).first->second;
        size = broadcast({size}, {node.shape(i)[axis]})[0];
      }
      terms_.push_back({node.id(i), labels});
      all += labels;
    }
    const auto unnamed = std::ranges::count_if(sizes_, [](const auto& entry) { return entry.first < 'A'; });
    if (arrow != std::string::npos) result_ = without_ellipsis(equation.substr(arrow + 2), unnamed);
    for (const auto& [label, size] : sizes_) {
      if (arrow == std::string::npos && (label < 'A' || std::ranges::count(all, label) == 1))
        result_ += label;
    }
    for (const char label : result_)
      require(has(all, label) && std::ranges::count(result_, label) == 1,
              "its result has '{}' twice, or no input has it", label);
    // Weights go on the right.
    if (terms_.size() == 2 && node.is_constant(0)) std::swap(terms_[0], terms_[1]);
  }

  ValueId run() {
    for (Term& term : terms_) term = without_repeats(without_broadcasts(term));
    Term total = terms_[0];
    for (size_t next = 1; next < terms_.size(); ++next) {
      std::string later = result_;
      for (size_t rest = next + 1; rest < terms_.size(); ++rest) later += terms_[rest].labels;
      const Term left = summed(total, later + terms_[next].labels);
      total = product(left, summed(terms_[next], later + left.labels), later);
    }
    return arranged(summed(total, result_), result_);
  }

 private:
  Shape shape_of(const std::string& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes_.at(label));
    return shape;
  }

  ValueId arranged(const Term& term, const std::string& labels) {
    Shape order;
    for (const char label : labels) order.push_back(static_cast<int64_t>(term.labels.find(label)));
    return node_.transpose(term.value, order);
  }

  /// An axis of 1 that is longer elsewhere is as good as absent.
  Term without_broadcasts(const Term& term) {
    const Shape shape = node_.type_of(term.value).shape;
    std::string labels;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == sizes_.at(term.labels[axis])) labels += term.labels[axis];
    }
    return {node_.reshape(term.value, shape_of(labels)), labels};
  }

  /// A letter that stands twice takes the diagonal.
  Term without_repeats(const Term& term) {
    std::string labels;
    Shape strides;
    const Shape own = strides_of(shape_of(term.labels));
    for (size_t axis = 0; axis < own.size(); ++axis) {
      if (!has(labels, term.labels[axis])) labels += term.labels[axis];
      strides.resize(labels.size());
      strides[labels.find(term.labels[axis])] += own[axis];
    }
    if (labels == term.labels) return term;
    Shape places;
    for_each_offset(shape_of(labels), strides, 0, [&](int64_t place) { places.push_back(place); });
    const ValueId flat = node_.add("Reshape", {term.value, node_.list_of({-1})});
    return {node_.add("Gather",
                      {flat, node_.add_constant(Tensor::from(DType::kInt64, shape_of(labels), places))}),
            labels};
  }

  Term summed(const Term& term, const std::string& needed) {
    Shape axes;
    for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
      if (!has(needed, term.labels[axis])) axes.push_back(axis);
    }
    if (axes.empty()) return term;
    return {node_.add("ReduceSum", {term.value, node_.list_of(axes)}, {{"keepdims", int_attribute(0)}}),
            those(term.labels, [&](char label) { return has(needed, label); })};
  }

  Term product(const Term& a, const Term& b, const std::string& later) {
    const std::string batch =
        those(a.labels, [&](char label) { return has(b.labels, label) && has(later, label); });
    const std::string depth =
        those(a.labels, [&](char label) { return has(b.labels, label) && !has(later, label); });
    const std::string rows = those(a.labels, [&](char label) { return !has(b.labels, label); });
    const std::string columns = those(b.labels, [&](char label) { return !has(a.labels, label); });
    const auto merged = [&](const std::string& labels) { return element_count(shape_of(labels)); };
    // With one matrix of weights, the rows can keep their own axes.
    Shape left = shape_of(batch.empty() ? rows : batch);
    if (!batch.empty() || rows.empty()) left.push_back(merged(rows));
    left.push_back(merged(depth));
    Shape right = shape_of(batch);
    right.insert(right.end(), {merged(depth), merged(columns)});
    const ValueId x = node_.reshape(arranged(a, batch + rows + depth), left);
    const ValueId y = node_.reshape(arranged(b, batch + depth + columns), right);
    const std::string labels = batch + rows + columns;
    return {node_.reshape(node_.add_main("MatMul", {x, y}), shape_of(labels)), labels};
  }

  Rewriter& node_;
  std::vector<Term> terms_;
  std::map<char, int64_t> sizes_;
  std::string result_;
};

}  // namespace

void add_einsum_rewrite(RewriteRules& rules) {
  rules.push_back({"Einsum", "MatMul, with Transpose and ReduceSum", Names{"equation"},
                   [](Rewriter& node) { node.give(Contraction(node).run()); }});
}

}  // namespace tilecast
