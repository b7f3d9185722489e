#include "mapper/operator_parser/heads.hpp"

#include "support/error.hpp"

namespace tilecast {

ValueId HeadWriter::split(ValueId x, int64_t heads) {
  const TensorType type = node_.type_of(x);
  if (type.rank() == 4) return x;
  require(type.rank() == 3 && heads > 0 && type.shape[2] % heads == 0, "{} cannot be split into {} heads",
          type.text(), heads);
  return node_.transpose(node_.add("Reshape", {x, node_.list_of({0, 0, heads, type.shape[2] / heads})}),
                         {0, 2, 1, 3});
}

ValueId HeadWriter::join(ValueId heads) {
  const Shape shape = node_.type_of(heads).shape;
  return node_.add("Reshape",
                   {node_.transpose(heads, {0, 2, 1, 3}), node_.list_of({0, 0, shape[1] * shape[3]})});
}

ValueId HeadWriter::slice(ValueId x, int64_t axis, Range range) {
  return node_.add("Slice",
                   {x, node_.list_of({range.begin}), node_.list_of({range.end}), node_.list_of({axis})});
}

ValueId HeadWriter::pick(ValueId x, int64_t axis, const Shape& picks) {
  return node_.add("Gather", {x, node_.list_of(picks)}, {{"axis", int_attribute(axis)}});
}

ValueId HeadWriter::after_past(size_t input, ValueId heads) {
  return node_.has_input(input) ? node_.add("Concat", {node_.id(input), heads}, {{"axis", int_attribute(2)}})
                                : heads;
}

ValueId HeadWriter::rotate(ValueId heads, ValueId cosines, ValueId sines, bool is_interleaved) {
  const TensorType type = node_.type_of(heads);
  const TensorType angles = node_.type_of(cosines);
  require(angles.rank() == 3 && 2 * angles.shape[2] <= type.shape[3],
          "its cosines, {}, do not suit heads of {}", angles.text(), type.text());
  const int64_t half = angles.shape[2];
  Shape partners;
  Shape pairs;
  std::vector<double> signs;
  for (int64_t channel = 0; channel < 2 * half; ++channel) {
    partners.push_back(is_interleaved ? channel ^ 1 : (channel + half) % (2 * half));
    pairs.push_back(is_interleaved ? channel / 2 : channel % half);
    signs.push_back(partners.back() > channel ? -1 : 1);
  }
  const auto for_channels = [&](ValueId table) { return unsqueeze(pick(table, 2, pairs), {1}); };
  const ValueId signed_sines = node_.add(
      "Mul", {for_channels(sines), node_.add_constant(Tensor::from(type.dtype, {2 * half}, signs))});
  const bool is_whole = 2 * half == type.shape[3];
  const ValueId own =
      node_.add("Mul", {is_whole ? heads : slice(heads, 3, {0, 2 * half}), for_channels(cosines)});
  const ValueId turned = node_.add("Add", {own, node_.add("Mul", {pick(heads, 3, partners), signed_sines})});
  return is_whole ? turned
                  : node_.add("Concat", {turned, slice(heads, 3, {2 * half, type.shape[3]})},
                              {{"axis", int_attribute(3)}});
}

void HeadWriter::show_only(ValueId shown) { shown_.push_back(shown); }

void HeadWriter::look_back(ValueId queries, ValueId keys, ValueId past, int64_t window) {
  const ValueId behind =
      node_.add("Sub", {unsqueeze(node_.add("Add", {places(queries, 2), past}), {1}), places(keys, 2)});
  show_only(node_.add("Greater", {behind, whole(-1)}));
  if (window > 0) show_only(node_.add("Less", {behind, whole(window)}));
}

ValueId HeadWriter::attend(ValueId queries, ValueId keys, ValueId values) {
  const TensorType type = node_.type_of(queries);
  const TensorType key_type = node_.type_of(keys);
  require(type.rank() == 4 && key_type.rank() == 4 && key_type.shape[1] > 0 &&
              type.shape[1] % key_type.shape[1] == 0,
          "its keys, {}, do not suit its queries, {}", key_type.text(), type.text());
  Shape shared(type.shape[1]);
  for (int64_t head = 0; head < type.shape[1]; ++head)
    shared[head] = head * key_type.shape[1] / type.shape[1];
  const auto for_each_head = [&](ValueId x) {
    return key_type.shape[1] == type.shape[1] ? x : pick(x, 1, shared);
  };
  const auto number = [&](double value) { return node_.add_constant(Tensor::filled(type.dtype, {}, value)); };

  const double scale = node_.real("scale", 0);
  const ValueId product = node_.add("MatMul", {queries, node_.transpose(for_each_head(keys), {0, 1, 3, 2})});
  ValueId x = scores[0] =
      node_.add("Mul", {product, number(scale != 0 ? scale : 1 / std::sqrt(type.shape[3]))});
  if (const double cap = node_.real("softcap", 0); cap > 0)
    x = node_.add("Mul", {node_.add("Tanh", {node_.add("Div", {x, number(cap)})}), number(cap)});
  scores[1] = x;
  for (const ValueId bias : biases_) x = node_.add("Add", {x, bias});
  for (const ValueId shown : shown_)
    x = node_.add("Add", {x, node_.add("Where", {shown, number(0), number(hiding)})});
  scores[2] = x;
  x = node_.add_main("Softmax", {x}, {{"axis", int_attribute(3)}});
  // A row with no key gives zeros.
  if (std::isinf(hiding) && !(shown_.empty() && biases_.empty()))
    x = node_.add("Where", {node_.add("IsNaN", {x}), number(0), x});
  return node_.add("MatMul", {scores[3] = x, for_each_head(values)});
}

}  // namespace tilecast
