#include "kernels/product.hpp"

#include <cstdlib>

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

}  // namespace

PackedWeights::PackedWeights(const std::vector<const int8_t*>& rows, int64_t columns)
    : quads_(ceil_div(std::ssize(rows), kQuad)),
      blocks_(ceil_div(columns, kBlock)),
      cells_(quads_ * blocks_),
      column_sums_(padded_columns()) {
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const int8_t weight = rows[row][column];
      cells_[column / kBlock * quads_ + row / kQuad].weights[column % kBlock * kQuad + row % kQuad] = weight;
      column_sums_[column] += weight;
    }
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
