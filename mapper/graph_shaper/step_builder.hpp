#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "ir/device_graph.hpp"
#include "ops/tile_form.hpp"

namespace tilecast {

/// Thrown where tiles cannot run an operator; it then goes to the host, for this reason.
struct Unfit {
  std::string reason;
};

/// What a stream's elements stand for: real = scale * (element - zero).
struct Grid {
  double scale = 1;
  int32_t zero = 0;
  Element element = Element::kInt8;
  CodeRange codes;

  /// Of an 8-bit value, or of one that StepBuilder::close has made wide.
  static Grid of(const Quantization& quantization);
  /// The largest element - zero.
  double reach() const;
};

/// What a Softmax can round to with no rescale after it: 256 steps from 0 to 1.
inline Quantization softmax_grid() { return {DType::kInt8, {0x1p-8F}, {-128}}; }

/// Turns operators on real numbers into vector steps on int32 lanes.
///
/// It tracks what the lanes stand for: real = clamp(scale * (lane + bias) + offset, low, high), by channel.
/// Scaling and clamping only change these numbers, so a chain of them costs one step, and rounds once, where
/// the model does.
class StepBuilder {
 public:
  /// Lanes that hold a stream's elements.
  StepBuilder(Grid grid, int64_t channels);
  /// Lanes that hold the sums of `matrix`, over an input on `grid`. `scales` are those of its columns.
  StepBuilder(Grid grid, const Matrix& matrix, const std::vector<double>& scales,
              const std::vector<double>& bias);

  void affine(const std::vector<double>& scales, const std::vector<double>& offsets);
  void clamp(form::Clamp limits);
  void slope(const std::vector<double>& slopes);
  void pool(const form::Pooling& pooling);
  void add(SideRead read, Grid side, double factor);
  void multiply(SideRead read, Grid side);
  /// The lanes must hold the codes of the table's input. With `output`, it gives codes on that grid.
  void look_up(const Tensor& reals, const std::optional<Quantization>& output);
  void look_up(const form::FineTable& table, const Quantization& output);
  /// The lanes must hold codes. `output` is what they will be rounded to.
  void softmax(const Quantization& output);
  void round(const Quantization& quantization);
  /// Ends on an int32 grid, fine enough to lose nothing that matters, for a value that the model does not
  /// round.
  Quantization close_wide();

  /// From here on the lanes hold real numbers, until they are rounded.
  void make_real();
  bool is_real() const { return is_real_; }
  /// A curve, or a step that spans lanes.
  void apply(const RealStep& step);
  /// For sums of codes that came with that side's scale.
  void scale_by_token(SideRead read, CodeRange codes);
  /// Ends on real numbers.
  void close_real();

  const std::vector<Step>& steps() const { return steps_; }

 private:
  struct Channel {
    double scale = 1;
    int32_t bias = 0;
    double offset = 0;
    /// The largest lane + bias.
    double reach = 0;
  };
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  void hold(double scale, int32_t zero, double reach);
  double real_reach() const;
  void combine_reals(RealKind kind, SideRead read, Grid side, double factor);
  /// Makes a step of the scales and offsets that are pending.
  void add_affine_step(RealKind kind);
  void rescale(double unit, int32_t zero, double low, double high);
  /// Brings the lanes to real = unit * lane, with `room` as the largest real that must fit in `limit`. Gives
  /// the unit.
  double settle(double room, double limit);
  bool is_clamped() const { return limits_.low > -kInfinity || limits_.high < kInfinity; }

  std::vector<Channel> channels_;
  form::Clamp limits_{-kInfinity, kInfinity};
  /// Set while the lanes are 8-bit codes, and nothing is pending.
  std::optional<Grid> codes_;
  std::vector<Step> steps_;
  bool is_real_ = false;
  /// Of real lanes: whether a scale or an offset is pending. It goes by the model's nodes, never by their
  /// numbers.
  bool is_pending_ = false;
};

}  // namespace tilecast
