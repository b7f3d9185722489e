// What an LSTM, a GRU or an RNN node says.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/node_view.hpp"

namespace tilecast::recurrent {

enum Input : uint8_t { kX, kW, kR, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };
/// The number is that of its gates.
enum class Cell : uint8_t { kRnn = 1, kGru = 3, kLstm = 4 };

struct Net {
  Cell cell = Cell::kRnn;
  int64_t steps = 0;
  int64_t batch = 0;
  int64_t inputs = 0;
  int64_t hidden = 0;
  int64_t directions = 1;
  bool reverse = false;
  bool batch_first = false;
  bool linear_before_reset = false;
  double clip = 0;
  DType dtype = DType::kFloat32;
  /// The operator types of each direction in turn.
  std::vector<std::string> activations;

  int64_t gates() const { return static_cast<int64_t>(cell); }
  const std::string& activation(int64_t direction, int64_t number) const {
    return activations[direction * std::ssize(activations) / directions + number];
  }
};

/// Absent for any other type of node.
std::optional<Cell> cell_of(const std::string& type);
Net net_of(const NodeView& node, Cell cell);
/// Whether it is a recurrent node that tiles can run, once it is quantized.
bool fits_tiles(const std::string& type, const NodeView& node);

}  // namespace tilecast::recurrent
