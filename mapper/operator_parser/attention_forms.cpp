// ONNX's own attention operators, and those that onnxruntime's optimizer writes.
#include "mapper/operator_parser/heads.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

void require_no_inputs_from(const Rewriter& node, size_t first) {
  for (size_t input = first; input < node.inputs(); ++input)
    require(!node.has_input(input), "input {} is not supported", input);
}

ValueId tokens_before(Rewriter& node, HeadWriter& heads, ValueId queries, ValueId keys) {
  return node.add("Sub", {heads.length(keys, 2), heads.length(queries, 2)});
}

/// Each sequence has that many keys, and padding after them.
void show_lengths(Rewriter& node, HeadWriter& heads, ValueId keys, ValueId lengths) {
  const ValueId each = node.add("Reshape", {heads.cast(lengths, DType::kInt64), node.list_of({-1, 1, 1, 1})});
  heads.show_only(node.add("Less", {heads.places(keys, 2), each}));
}

void rewrite_attention(Rewriter& node) {
  require_no_inputs_from(node, 6);
  HeadWriter heads(node);
  const ValueId queries = heads.split(node.id(0), node.integer("q_num_heads", 0));
  const ValueId keys = heads.after_past(4, heads.split(node.id(1), node.integer("kv_num_heads", 0)));
  const ValueId values = heads.after_past(5, heads.split(node.id(2), node.integer("kv_num_heads", 0)));
  node.give_alias(keys, 1);
  node.give_alias(values, 2);
  if (node.has_input(3) && node.type(3).dtype == DType::kBool) heads.show_only(node.id(3));
  if (node.has_input(3) && node.type(3).dtype != DType::kBool) heads.add_bias(node.id(3));
  if (node.flag("is_causal"))
    heads.look_back(queries, keys, node.has_input(4) ? heads.length(node.id(4), 2) : heads.whole(0));
  const ValueId result = heads.attend(queries, keys, values);
  const int64_t mode = node.integer("qk_matmul_output_mode", 0);
  require(!node.has_output(3) || mode == 0 || mode == 3,
          "its scores can be an output only before the bias or after the Softmax");
  node.give_alias(heads.scores.at(mode == 3 ? 3 : 0), 3);
  node.give(node.rank(0) == 3 ? heads.join(result) : result);
}

/// The two operators differ in the order of their inputs, and onnxruntime's may be given only the first
/// position.
void rewrite_rotary(Rewriter& node, size_t tables, size_t positions) {
  require(node.real("scale", 1) == 1 && !node.flag("is_packed_batching"),
          "scale and is_packed_batching are not supported");
  HeadWriter heads(node);
  const int64_t half = node.shape(tables).empty() ? 0 : node.shape(tables).back();
  const int64_t count = node.integer("num_heads", 0);
  const ValueId x = heads.split(
      node.id(0), count > 0 || half == 0 || node.rank(0) != 3 ? count : node.shape(0)[2] / (2 * half));
  std::optional<ValueId> places = node.input(positions);
  if (places && node.rank(positions) < 2)
    places = heads.unsqueeze(node.add("Add", {heads.places(x, 2), places}), {0});
  const int64_t turning = node.integer("rotary_embedding_dim", 0);
  const auto angles = [&](size_t input) {
    const ValueId rows = places ? node.add("Gather", {node.id(input), places}) : node.id(input);
    return turning > 0 && turning < 2 * half ? heads.slice(rows, 2, {0, turning / 2}) : rows;
  };
  const ValueId cosines = angles(tables);
  const ValueId turned = heads.rotate(x, cosines, angles(tables + 1), node.flag("interleaved"));
  node.give(node.rank(0) == 3 ? heads.join(turned) : turned);
}

/// What onnxruntime's Attention and MultiHeadAttention share.
ValueId attend_with_padding(Rewriter& node, HeadWriter& heads, const std::array<ValueId, 3>& factors,
                            size_t mask, std::optional<ValueId> bias) {
  const auto [queries, keys, values] = factors;
  heads.hiding = node.real("mask_filter_value", -10000);
  if (node.has_input(mask) && node.rank(mask) == 1) {
    require(node.shape(mask)[0] == node.shape(0)[0],
            "a mask with starts as well as lengths is not supported");
    show_lengths(node, heads, keys, node.id(mask));
  } else if (node.has_input(mask)) {
    require(node.rank(mask) == 2 || node.rank(mask) == 3, "its mask must have 1, 2 or 3 axes");
    heads.show_only(heads.unsqueeze(heads.cast(node.id(mask), DType::kBool),
                                    node.rank(mask) == 2 ? Shape{1, 2} : Shape{1}));
  }
  if (bias) heads.add_bias(*bias);
  if (node.flag("unidirectional")) heads.look_back(queries, keys, tokens_before(node, heads, queries, keys));
  return heads.join(heads.attend(queries, keys, values));
}

/// `all` has the queries, the keys and the values side by side. The past has keys and values on its first
/// axis.
void give_packed_attention(Rewriter& node, ValueId all, size_t mask, size_t past,
                           std::optional<ValueId> bias) {
  require(!node.flag("do_rotary") && !node.flag("past_present_share_buffer"),
          "do_rotary and past_present_share_buffer are not supported");
  HeadWriter heads(node);
  const Shape sizes = node.integers("qkv_hidden_sizes", Shape(3, node.type_of(all).shape.back() / 3));
  require(sizes.size() == 3 && std::ranges::min(sizes) > 0 && std::ranges::max(sizes) <= kMaxElements,
          "qkv_hidden_sizes must be three sizes");
  std::array<ValueId, 3> factors;
  for (int64_t index = 0, at = 0; index < 3; at += sizes[index++]) {
    ValueId& factor = factors.at(index) =
        heads.split(heads.slice(all, 2, {at, at + sizes[index]}), node.integer("num_heads"));
    if (index > 0 && node.has_input(past))
      factor = node.add("Concat", {node.add("Gather", {node.id(past), heads.whole(index - 1)}), factor},
                        {{"axis", int_attribute(2)}});
  }
  if (node.has_output(1))
    node.give(node.add("Concat", {heads.unsqueeze(factors[1], {0}), heads.unsqueeze(factors[2], {0})},
                       {{"axis", int_attribute(0)}}),
              1);
  node.give(attend_with_padding(node, heads, factors, mask, bias));
}

void rewrite_projecting_attention(Rewriter& node) {
  require_no_inputs_from(node, 6);
  const ValueId product = node.add("MatMul", {node.id(0), node.id(1)});
  give_packed_attention(node, node.has_input(2) ? node.add("Add", {product, node.id(2)}) : product, 3, 4,
                        node.input(5));
}

void rewrite_quantized_attention(Rewriter& node) {
  const ValueId sums = node.add("MatMulInteger", {node.id(0), node.id(1), node.input(6), node.input(7)});
  const ValueId reals = node.add(
      "Mul", {HeadWriter(node).cast(sums, node.type(3).dtype), node.add("Mul", {node.id(3), node.id(4)})});
  give_packed_attention(node, node.add("Add", {reals, node.id(2)}), 5, 8, std::nullopt);
}

void rewrite_multi_head(Rewriter& node) {
  require_no_inputs_from(node, 8);
  require(node.rank(0) == 3 && node.has_input(1) && node.has_input(2),
          "packed queries, keys and values are not supported");
  HeadWriter heads(node);
  std::array<ValueId, 3> factors;
  for (int64_t index = 0, at = 0; index < 3; ++index) {
    ValueId x = node.id(index);
    if (node.has_input(3) && node.rank(index) == 3) {
      const int64_t width = node.shape(index).back();
      x = node.add("Add", {x, heads.slice(node.id(3), 0, {at, at + width})});
      at += width;
    }
    x = heads.split(x, node.integer("num_heads"));
    factors.at(index) = index == 0 ? x : heads.after_past(5 + index, x);
    if (index > 0) node.give_alias(factors.at(index), index);
  }
  node.give(attend_with_padding(node, heads, factors, 4, node.input(5)));
}

/// Its past is taken to be full, as it is when past and present are not one buffer.
void rewrite_group_query(Rewriter& node) {
  require_no_inputs_from(node, 11);
  require(node.integer("smooth_softmax", 0) <= 0 && node.integer("qk_output", 0) == 0,
          "smooth_softmax and qk_output are not supported");
  HeadWriter heads(node);
  const int64_t count = node.integer("num_heads");
  const int64_t shared = node.integer("kv_num_heads");
  require(count > 0 && shared > 0 && count + shared <= kMaxElements, "its numbers of heads are out of range");
  std::array<ValueId, 3> factors;
  if (node.has_input(1)) {
    factors = {heads.split(node.id(0), count), heads.split(node.id(1), shared),
               heads.split(node.id(2), shared)};
  } else {
    const ValueId all = heads.split(node.id(0), count + 2 * shared);
    factors = {heads.slice(all, 1, {0, count}), heads.slice(all, 1, {count, count + shared}),
               heads.slice(all, 1, {count + shared, count + 2 * shared})};
  }
  const ValueId past = node.has_input(3) ? heads.length(node.id(3), 2) : heads.whole(0);
  if (node.flag("do_rotary")) {
    const ValueId places = node.has_input(9)
                               ? node.id(9)
                               : heads.unsqueeze(node.add("Add", {heads.places(factors[0], 2), past}), {0});
    const ValueId cosines = node.add("Gather", {node.id(7), places});
    const ValueId sines = node.add("Gather", {node.id(8), places});
    for (ValueId& x : std::span(factors).first(2))
      x = heads.rotate(x, cosines, sines, node.flag("rotary_interleaved"));
  }
  for (const size_t index : {1, 2})
    node.give_alias(factors.at(index) = heads.after_past(2 + index, factors.at(index)), index);
  heads.look_back(factors[0], factors[1], past, node.integer("local_window_size", -1));
  // Padding at the end of a prompt is hidden from every token before it already. Padding in the past is not.
  if (node.has_input(3) && node.shape(3).at(2) > 0)
    show_lengths(node, heads, factors[1],
                 node.add("Add", {heads.cast(node.id(5), DType::kInt64), heads.whole(1)}));
  if (node.has_input(10)) heads.add_bias(node.id(10));
  node.give(heads.join(heads.attend(factors[0], factors[1], factors[2])));
}

/// The quantized operator has a scale for each of its five constants from input 8 on, and then a zero point
/// for each.
void rewrite_embedding(Rewriter& node, bool is_quantized) {
  HeadWriter heads(node);
  const auto real = [&](size_t input, std::optional<ValueId> rows = std::nullopt) {
    const ValueId x = rows ? node.add("Gather", {node.id(input), rows}) : node.id(input);
    return is_quantized ? node.add("DequantizeLinear", {x, node.id(input + 6), node.id(input + 11)}) : x;
  };
  const ValueId words = real(2, node.id(0));
  ValueId sum = node.add("Add", {words, real(3, !is_quantized && node.has_input(8)
                                                    ? node.id(8)
                                                    : heads.unsqueeze(heads.places(node.id(0), 1), {0}))});
  if (node.has_input(1)) sum = node.add("Add", {sum, real(4, node.id(1))});
  node.give_alias(sum, 2);
  if (node.has_output(1))
    node.give(node.add("ReduceSum", {node.id(7), node.list_of({1})}, {{"keepdims", int_attribute(0)}}), 1);
  node.give(node.add_main("LayerNormalization", {sum, real(5), real(6)},
                          {{"epsilon", Tensor::filled(DType::kFloat32, {}, node.real("epsilon", 1e-12F))}}));
}

}  // namespace

void add_attention_rewrites(RewriteRules& rules) {
  constexpr const char* kAttends = "MatMul and Softmax";
  constexpr const char* kRotates = "Gather, Mul and Add";
  const Names projecting = {
      "do_rotary",        "mask_filter_value",    "num_heads", "past_present_share_buffer",
      "qkv_hidden_sizes", "rotary_embedding_dim", "scale",     "unidirectional"};
  rules.insert(
      rules.end(),
      {
          {"Attention", kAttends,
           Names{"is_causal", "kv_num_heads", "q_num_heads", "qk_matmul_output_mode", "scale", "softcap",
                 "softmax_precision"},
           rewrite_attention},
          {"RotaryEmbedding", kRotates, Names{"interleaved", "num_heads", "rotary_embedding_dim"},
           [](Rewriter& node) { rewrite_rotary(node, 1, 3); }},
          {"com.microsoft.RotaryEmbedding", kRotates,
           Names{"interleaved", "is_packed_batching", "num_heads", "rotary_embedding_dim", "scale"},
           [](Rewriter& node) { rewrite_rotary(node, 2, 1); }},
          {"com.microsoft.Attention", kAttends, projecting, rewrite_projecting_attention},
          {"com.microsoft.QAttention", "MatMulInteger, MatMul and Softmax", projecting,
           rewrite_quantized_attention},
          {"com.microsoft.MultiHeadAttention", kAttends,
           Names{"mask_filter_value", "num_heads", "scale", "unidirectional"}, rewrite_multi_head},
          {"com.microsoft.GroupQueryAttention", kAttends,
           Names{"do_rotary", "kv_num_heads", "local_window_size", "num_heads", "qk_output",
                 "rotary_interleaved", "scale", "smooth_softmax", "softcap"},
           rewrite_group_query},
          {"com.microsoft.EmbedLayerNormalization", "Gather, Add and LayerNormalization",
           Names{"epsilon", "mask_index_type"}, [](Rewriter& node) { rewrite_embedding(node, false); }},
          {"com.microsoft.QEmbedLayerNormalization", "Gather, Add and LayerNormalization", Names{"epsilon"},
           [](Rewriter& node) { rewrite_embedding(node, true); }},
      });
}

}  // namespace tilecast
