#include "kernels/product.hpp"

#include <array>
#include <cstdlib>
#include <cstring>

#include "support/basics.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tilecast {
namespace {

constexpr int64_t kBlock = PackedWeights::kBlock;
constexpr int64_t kQuad = PackedWeights::kQuad;

// NOLINTNEXTLINE(readability-non-const-parameter): the signature of every kernel
void multiply_portable(const PackedWeights& weights, int8_t* inputs, int64_t count, int32_t* sums) {
  for (int64_t window = 0; window < count; ++window, inputs += weights.padded_rows()) {
    for (int64_t block = 0; block < weights.blocks(); ++block, sums += kBlock) {
      std::fill_n(sums, kBlock, 0);
      for (int64_t quad = 0; quad < weights.quads(); ++quad) {
        const int8_t* cell = weights.block(block)[quad].weights;
        for (int64_t i = 0; i < kBlock * kQuad; ++i)
          sums[i / kQuad] += cell[i] * inputs[quad * kQuad + i % kQuad];
      }
    }
  }
}

/// Lays four rows out column by column, and adds them to the columns' totals.
void join_rows(std::array<const int8_t*, kQuad> rows, int64_t columns, int8_t* joined, int32_t* sums,
               int32_t* products) {
#pragma omp simd
  for (int64_t column = 0; column < columns; ++column) {
    const int8_t a = joined[kQuad * column] = rows[0][column];
    const int8_t b = joined[kQuad * column + 1] = rows[1][column];
    const int8_t c = joined[kQuad * column + 2] = rows[2][column];
    const int8_t d = joined[kQuad * column + 3] = rows[3][column];
    sums[column] += a + b + c + d;
    products[column] = static_cast<int32_t>(static_cast<uint32_t>(products[column]) + a * b + c * d);
  }
}

}  // namespace

PackedWeights::PackedWeights(const std::vector<const int8_t*>& rows, int64_t columns)
    : quads_(ceil_div(std::ssize(rows), kQuad)),
      blocks_(ceil_div(columns, kBlock)),
      cells_(quads_ * blocks_),
      column_sums_(padded_columns()),
      pair_products_(padded_columns()) {
  const std::vector<int8_t> zeros(columns);
  std::vector<int8_t> joined(padded_columns() * kQuad);
  for (int64_t quad = 0; quad < quads_; ++quad) {
    const auto row = [&](int64_t index) {
      return quad * kQuad + index < std::ssize(rows) ? rows[quad * kQuad + index] : zeros.data();
    };
    const std::array<const int8_t*, kQuad> four = {row(0), row(1), row(2), row(3)};
    join_rows(four, columns, joined.data(), column_sums_.data(), pair_products_.data());
    for (int64_t block = 0; block < blocks_; ++block)
      std::memcpy(&cells_[block * quads_ + quad], &joined[block * kBlock * kQuad], sizeof(Cell));
  }
}

const std::vector<ProductKernel>& product_kernels() {
  static const std::vector<ProductKernel> kernels = [] {
    std::vector<ProductKernel> found;
    add_vnni_kernels(found);
    add_highway_kernel(found);
    found.push_back({"portable", multiply_portable});
    return found;
  }();
  return kernels;
}

const ProductKernel& chosen_kernel() {
  const char* wanted = std::getenv("TILECAST_KERNEL");
  if (wanted == nullptr || *wanted == '\0') return product_kernels().front();
  std::vector<std::string> names;
  for (const ProductKernel& kernel : product_kernels()) {
    if (kernel.name == wanted) return kernel;
    names.emplace_back(kernel.name);
  }
  refuse("TILECAST_KERNEL: this CPU has no kernel '{}'; choose from {}", wanted, join(names));
}

}  // namespace tilecast
