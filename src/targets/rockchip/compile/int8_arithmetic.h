// The DPU's integer stages for a quantised layer. All values and zero points are the device's int8.
//
// A layer gives the same bits whether it has a task of its own or is fused behind a convolution.
// For that the convolution ends in *whole steps*: BS rounds and clamps as the writer would, and
// leaves value - `Clamp::lowest` for the stages after it.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "targets/rockchip/compile/work.h"

namespace npuforge::rockchip::compile {

struct Clamp {
  int32_t lowest = INT8_MIN;
  int32_t highest = INT8_MAX;

  bool operator==(const Clamp&) const = default;
};

/// Any function of one value.
struct Response {
  std::array<int8_t, 256> results{};

  static Response of(const auto& function) {
    Response response;
    for (int32_t value = INT8_MIN; value <= INT8_MAX; ++value)
      response.results[value - INT8_MIN] = static_cast<int8_t>(function(value));
    return response;
  }
  static Response identity() {
    return of([](int32_t value) { return value; });
  }
  int32_t operator()(int32_t value) const { return results[value - INT8_MIN]; }
  bool operator==(const Response&) const = default;

  /// Uses BN and what follows it, on value - `origin`. Each value falls on an entry of the table,
  /// so the result does not depend on how the chip interpolates.
  void add_stages(int32_t origin, Stages& stages) const;
};

/// The nearest factor with a scale of 15 bits.
OutputConverter converter_for(double factor, int32_t offset);

/// The largest factor that any stage here takes.
constexpr double kLargestFactor = 4096;

/// (value - zero) * factor + output zero
struct Scaling {
  int32_t zero = 0;
  OutputConverter output;

  int32_t operator()(int32_t value) const;
};

/// (first - its zero) * its factor + the same of the second + output zero; or the product of the
/// two differences, times the first factor, + output zero.
class Binary {
 public:
  struct Operand {
    int32_t zero = 0;
    double factor = 1;
  };

  Binary(bool multiplies, const std::array<Operand, 2>& operands, int32_t output_zero, Clamp clamp);

  /// Of a sum, in steps of the output and before rounding.
  double worst_error() const { return worst_error_; }
  /// Whether an operand can be EW's, whose scale has no sign.
  bool can_be_operand(size_t index) const { return multipliers_[index] >= 0; }
  /// What the stages leave undone.
  Clamp remaining_clamp() const { return relu_ ? Clamp{INT8_MIN, clamp_.highest} : clamp_; }

  /// Those of a pass whose input is the operand `main`.
  Stages stages(size_t main, const Cube& other) const;
  /// A sum's stages from BN on, where the operand `main` arrives less `origin`.
  void add_stages(size_t main, int32_t origin, const Cube& other, Stages& stages) const;
  /// What they and the remaining clamp give.
  int32_t operator()(int32_t first, int32_t second) const;

 private:
  bool multiplies_;
  std::array<int32_t, 2> zeros_;
  std::array<int32_t, 2> multipliers_{1, 1};
  OutputConverter output_;
  Clamp clamp_;
  bool relu_;
  double worst_error_ = 0;
};

}  // namespace npuforge::rockchip::compile
