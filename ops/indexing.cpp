// Operators that read or write a tensor at places that another tensor names.
#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "ops/families.hpp"
#include "support/error.hpp"

namespace tilecast {
namespace {

int64_t resolve_index(int64_t index, int64_t size) {
  require(index >= -size && index < size, "index {} is outside an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

void require_indices(const NodeView& node, size_t input) {
  require(!is_float(node.type(input).dtype), "its indices are {}, but must be integers",
          node.type(input).text());
}

/// For each index, the element of `data` that it names along `axis`.
std::vector<int32_t> element_places(const Shape& data, const Tensor& indices, int64_t axis) {
  Shape strides = strides_of(data);
  const int64_t step = std::exchange(strides[axis], 0);
  const std::vector<int64_t> named = indices.to<int64_t>();
  std::vector<int32_t> places;
  for_each_offset(indices.shape(), strides, 0, [&](int64_t offset) {
    places.push_back(static_cast<int32_t>(offset + resolve_index(named[places.size()], data[axis]) * step));
  });
  return places;
}

int64_t element_axis(const NodeView& node) {
  require_indices(node, 1);
  const int64_t axis = resolve_axis(node.integer("axis", 0), node.rank(0));
  bool suits = node.rank(1) == node.rank(0);
  for (int64_t other = 0; suits && other < node.rank(0); ++other)
    suits = other == axis || node.shape(1)[other] <= node.shape(0)[other];
  require(suits, "indices of shape {} do not suit data of shape {}", shape_text(node.shape(1)),
          shape_text(node.shape(0)));
  return axis;
}

/// The last axis of the indices names a slice of the data, after `batch` axes that the two share.
struct Slices {
  Shape data;
  int64_t batch = 0;
  int64_t depth = 0;
  /// Of all the slices together.
  Shape shape;

  Slices(const NodeView& node, int64_t batch_axes)
      : data(node.shape(0)), batch(batch_axes), shape(node.shape(1)) {
    require_indices(node, 1);
    require(batch >= 0 && batch < std::min(node.rank(0), node.rank(1)) && shape.back() >= 1 &&
                batch + shape.back() <= node.rank(0) &&
                std::equal(shape.begin(), shape.begin() + batch, data.begin()),
            "indices of shape {} do not suit data of shape {}", shape_text(shape), shape_text(data));
    depth = shape.back();
    shape.pop_back();
    shape.insert(shape.end(), data.begin() + batch + depth, data.end());
  }

  std::vector<int32_t> places(const Tensor& indices) const {
    const std::vector<int64_t> named = indices.to<int64_t>();
    const int64_t count = std::ssize(named) / depth;
    const int64_t length = extent(data, batch + depth, std::ssize(data));
    std::vector<int32_t> all(count * length);
    for (int64_t slice = 0; slice < count; ++slice) {
      int64_t place = slice / (count / extent(data, 0, batch));
      for (int64_t i = 0; i < depth; ++i)
        place = place * data[batch + i] + resolve_index(named[slice * depth + i], data[batch + i]);
      std::iota(all.begin() + slice * length, all.begin() + (slice + 1) * length,
                static_cast<int32_t>(place * length));
    }
    return all;
  }
};

template <class Places>
Operator gathering(const NodeView& node, const Shape& shape, Places places) {
  return single(
      {node.type(0).dtype, shape},
      [=](const Tensors& in) {
        return take(in[0].reshaped({in[0].count()}), 0, places(in[1])).reshaped(shape);
      },
      node.is_constant(1) ? TileForm(form::Rearrange{}) : form::HostOnly{"its indices are not constant"});
}

template <class T>
Tensor scatter(const Tensors& in, const std::vector<int32_t>& places, const std::string& reduction) {
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  const std::map<std::string, T (*)(T, T)> reductions = {
      {"none", [](T /*old*/, T update) { return update; }},
      {"add", [](T a, T b) { return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b)); }},
      {"mul", [](T a, T b) { return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b)); }},
      {"max", [](T a, T b) { return std::max(a, b); }},
      {"min", [](T a, T b) { return std::min(a, b); }}};
  const auto combine = reductions.at(reduction);
  std::vector<T> values = in[0].to<T>();
  const std::vector<T> updates = in[2].to<T>();
  for (size_t i = 0; i < places.size(); ++i) values[places[i]] = combine(values[places[i]], updates[i]);
  return Tensor::from(in[0].dtype(), in[0].shape(), values);
}

template <class Places>
Operator scattering(const NodeView& node, const Shape& shape, Places places) {
  require(node.type(2) == TensorType{node.type(0).dtype, shape}, "its updates are {}, but must be {}",
          node.type(2).text(), TensorType{node.type(0).dtype, shape}.text());
  return single(node.type(0), [=, reduction = node.choice("reduction", {"none", "add", "mul", "max", "min"})](
                                  const Tensors& in) {
    return is_float(in[0].dtype()) ? scatter<double>(in, places(in[1]), reduction)
                                   : scatter<int64_t>(in, places(in[1]), reduction);
  });
}

Operator bind_elements(const NodeView& node, bool writes) {
  const auto places = [data = node.shape(0), axis = element_axis(node)](const Tensor& indices) {
    return element_places(data, indices, axis);
  };
  return writes ? scattering(node, node.shape(1), places) : gathering(node, node.shape(1), places);
}

Operator bind_slices(const NodeView& node, bool writes) {
  const Slices slices(node, node.integer("batch_dims", 0));
  const auto places = [=](const Tensor& indices) { return slices.places(indices); };
  return writes ? scattering(node, slices.shape, places) : gathering(node, slices.shape, places);
}

std::vector<int32_t> nonzero_places(const Tensor& tensor) {
  const std::vector<double> values = tensor.to<double>();
  std::vector<int32_t> places;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] != 0) places.push_back(static_cast<int32_t>(i));
  }
  return places;
}

Operator bind_nonzero(const NodeView& node) {
  const Shape shape = node.rank(0) == 0 ? Shape{1} : node.shape(0);
  const std::vector<int32_t> places = nonzero_places(node.constant(0));
  const TensorType type{DType::kInt64, {std::ssize(shape), std::ssize(places)}};
  return single(type, [=](const Tensors& /*in*/) {
    const Shape strides = strides_of(shape);
    std::vector<int64_t> coordinates;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for (const int64_t place : places) coordinates.push_back(place / strides[axis] % shape[axis]);
    }
    return Tensor::from(type.dtype, type.shape, coordinates);
  });
}

Operator bind_compress(const NodeView& node) {
  const Shape from = node.has("axis") ? node.shape(0) : Shape{node.type(0).count()};
  const int64_t axis = resolve_axis(node.integer("axis", 0), std::ssize(from));
  const std::vector<int32_t> picks = nonzero_places(node.constant(1));
  require(picks.empty() || picks.back() < from[axis], "its condition is longer than its axis");
  Shape shape = from;
  shape[axis] = std::ssize(picks);
  return single(
      {node.type(0).dtype, shape}, [=](const Tensors& in) { return take(in[0].reshaped(from), axis, picks); },
      form::Rearrange{});
}

Operator bind_one_hot(const NodeView& node) {
  require(node.type(1).count() == 1 && node.type(2).count() == 2, "it takes one depth and two values");
  const int64_t axis = resolve_axis(node.integer("axis", -1), node.rank(0) + 1);
  Shape shape = node.shape(0);
  shape.insert(shape.begin() + axis, node.constant(1).to<int64_t>()[0]);
  return single({node.type(2).dtype, shape}, [=](const Tensors& in) {
    const AroundAxis around(shape, axis);
    const std::vector<int64_t> indices = in[0].to<int64_t>();
    std::vector<int32_t> hot(element_count(shape));
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      if (indices[i] >= -around.size && indices[i] < around.size)
        hot[around.offset(i / around.inner, resolve_index(indices[i], around.size), i % around.inner)] = 1;
    }
    return take(in[2].reshaped({2}), 0, hot).reshaped(shape);
  });
}

/// The elements of a stack of matrices for which `keeps(column - row)` holds, and zeros.
template <class Keeps>
Tensor by_diagonal(const Tensor& x, const Keeps& keeps) {
  const int64_t columns = x.shape().back();
  const int64_t rows = x.shape().end()[-2];
  std::vector<int32_t> picks(x.count());
  for (int64_t i = 0; i < std::ssize(picks); ++i)
    picks[i] = static_cast<int32_t>(keeps(i % columns - i / columns % rows) ? i : kPadding);
  return take(x.reshaped({x.count()}), 0, picks, Tensor(x.dtype(), {})).reshaped(x.shape());
}

Operator bind_trilu(const NodeView& node) {
  require(node.rank(0) >= 2 && (!node.has_input(1) || node.type(1).count() == 1),
          "it takes matrices and one number");
  return single(node.type(0), [upper = node.flag("upper", true)](const Tensors& in) {
    const int64_t k = optional_input(in, 1).present() ? in[1].to<int64_t>()[0] : 0;
    return by_diagonal(in[0], [=](int64_t diagonal) { return upper ? diagonal >= k : diagonal <= k; });
  });
}

Operator bind_eye_like(const NodeView& node) {
  const std::optional<DType> dtype =
      dtype_from_onnx(node.integer("dtype", static_cast<int64_t>(node.type(0).dtype)));
  if (!dtype || node.rank(0) != 2) refuse("it takes a matrix, and a type of number");
  const TensorType type{*dtype, node.shape(0)};
  Operator op = single(type, [=, k = node.integer("k", 0)](const Tensors& /*in*/) {
    return by_diagonal(Tensor::filled(type.dtype, type.shape, 1),
                       [=](int64_t diagonal) { return diagonal == k; });
  });
  op.reads_values = false;
  return op;
}

}  // namespace

void add_indexing_rules(OperatorRules& rules) {
  constexpr const char* kOnTiles = "as Gather";
  const auto with = [](Operator (*bind)(const NodeView&, bool), bool writes) {
    return [=](const NodeView& node) { return bind(node, writes); };
  };
  rules.push_back({"GatherElements", {"axis"}, kOnTiles, with(bind_elements, false)});
  rules.push_back({"GatherND", {"batch_dims"}, kOnTiles, with(bind_slices, false)});
  rules.push_back({"ScatterElements", {"axis", "reduction"}, "", with(bind_elements, true)});
  rules.push_back({"ScatterND", {"reduction"}, "", with(bind_slices, true)});
  rules.push_back(
      {"NonZero", {}, "folded away; its input must be constant once shapes are known", bind_nonzero});
  rules.push_back({"Compress", {"axis"}, "as Gather; its condition must be constant", bind_compress});
  rules.push_back({"OneHot", {"axis"}, "", bind_one_hot});
  rules.push_back({"Trilu", {"upper"}, "", bind_trilu});
  rules.push_back({"EyeLike", {"dtype", "k"}, "folded away", bind_eye_like});
}

}  // namespace tilecast
