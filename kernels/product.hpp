// Exact int8 matrix products.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tilecast {

/// Weights in the one layout that every kernel reads: for each block of 16 columns, for each quad of 4 rows,
/// 16 x 4 bytes. Rows and columns are padded with zeros.
class PackedWeights {
 public:
  static constexpr int64_t kBlock = 16;
  static constexpr int64_t kQuad = 4;
  struct alignas(64) Cell {
    int8_t weights[kBlock * kQuad];
  };

  /// `rows` has a pointer to `columns` weights for each row.
  PackedWeights(const std::vector<const int8_t*>& rows, int64_t columns);

  int64_t quads() const { return quads_; }
  int64_t blocks() const { return blocks_; }
  int64_t padded_rows() const { return quads_ * kQuad; }
  int64_t padded_columns() const { return blocks_ * kBlock; }
  const Cell* block(int64_t index) const { return cells_.data() + index * quads_; }
  const int32_t* column_sums() const { return column_sums_.data(); }
  /// For each column, row 0 times row 1, plus row 2 times row 3, and so on.
  const int32_t* pair_products() const { return pair_products_.data(); }

 private:
  int64_t quads_;
  int64_t blocks_;
  std::vector<Cell> cells_;
  std::vector<int32_t> column_sums_;
  std::vector<int32_t> pair_products_;
};

struct ProductKernel {
  std::string_view name;
  /// sums[count][padded columns] = inputs[count][padded rows] x weights. It may overwrite `inputs`.
  void (*multiply)(const PackedWeights& weights, int8_t* inputs, int64_t count, int32_t* sums);
};

/// Those that this CPU can run, fastest first. The last is portable C++.
const std::vector<ProductKernel>& product_kernels();
/// The fastest, or the one that the environment variable TILECAST_KERNEL names.
const ProductKernel& chosen_kernel();

/// Each adds the kernels of its file that this CPU can run.
void add_vnni_kernels(std::vector<ProductKernel>& kernels);
void add_highway_kernel(std::vector<ProductKernel>& kernels);

}  // namespace tilecast
