// Each int8 product kernel that this CPU has, on the crossbars of ResNet-18, with one window at a time and
// with many.
#include <benchmark/benchmark.h>

#include <string>

#include "kernels/product.hpp"

namespace tilecast {
namespace {

void multiply(benchmark::State& state, const ProductKernel& kernel) {
  const int64_t rows = state.range(0);
  const int64_t columns = state.range(1);
  const int64_t windows = state.range(2);
  const std::vector<int8_t> row(columns, 3);
  const PackedWeights weights(std::vector(rows, row.data()), columns);
  std::vector<int8_t> inputs(windows * weights.padded_rows(), 1);
  std::vector<int32_t> sums(windows * weights.padded_columns());
  while (state.KeepRunning()) {
    kernel.multiply(weights, inputs.data(), windows, sums.data());
    benchmark::ClobberMemory();
  }
  state.counters["MACs"] = {static_cast<double>(rows * columns * windows),
                            benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace
}  // namespace tilecast

int main(int argc, char** argv) {
  for (const tilecast::ProductKernel& kernel : tilecast::product_kernels()) {
    auto* family = benchmark::RegisterBenchmark(std::string(kernel.name).c_str(), tilecast::multiply, kernel);
    for (const int64_t windows : {1, 16})
      family->Args({147, 64, windows})->Args({576, 64, windows})->Args({1280, 256, windows});
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
