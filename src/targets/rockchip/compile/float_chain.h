// Element-wise arithmetic on floats, packed into as few trips through the DPU as its stages allow.
#pragma once

#include <functional>

#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {

/// Values on their way through the DPU. Each call takes the first stage that can do its part after
/// those taken so far. When there is none, the values go to memory and a Pass carries on.
class Chain {
 public:
  /// Adds the works that make the values, with these stages behind them.
  using Source = std::function<void(const Stages& stages, const Cube& output)>;

  /// `form` has the values' sizes. `takes_a_cube` tells that the source may have an EW operand.
  Chain(Schedule& schedule, const Cube& form, Source source, bool takes_a_cube);
  Chain(Schedule& schedule, const Cube& values);

  const Cube& form() const { return form_; }

  /// These two take one constant, or one for each channel.
  void add(std::span<const float> addends);
  void multiply(std::span<const float> factors);
  void add(float addend) { add({&addend, 1}); }
  void multiply(float factor) { multiply({&factor, 1}); }

  /// A bound that float16 cannot hold is none.
  void clamp(float min, float max);
  /// `operand` has the values' sizes, or is one pixel.
  void combine(Elementwise::Op op, const Cube& operand);
  void combine(Elementwise::Op op, std::span<const float> constants);
  /// For a function with results from 0 to 1 that is level beyond `reach` on both sides.
  void look_up(double (*function)(double), double reach);

  /// Has the values so far written to memory. The chain may go on from there.
  Cube store();

 private:
  /// In the order of the DPU.
  enum class Slot : uint8_t {
    kNone,
    kBsAdd,
    kBsMultiply,
    kBnMultiply,
    kBnAdd,
    kBnRelu,
    kEw,
    kEwRelu,
    kTable
  };

  /// The first of `slots` that is still to come, if need be in another Pass.
  Slot take(std::initializer_list<Slot> slots);
  void start_from(const Cube& values);
  void add_operands(Affine& stage, std::span<const float> addends, std::span<const float> factors);

  Schedule& schedule_;
  Cube form_;
  Source source_;
  bool takes_a_cube_ = true;
  std::optional<Cube> stored_;  ///< where the values are before `stages_`, if they are in memory
  Stages stages_;
  Slot last_ = Slot::kNone;
  // Those of each channel, which share one array in each stage.
  std::vector<float> bs_addends_;
  std::vector<float> bs_factors_;
  std::vector<float> bn_addends_;
};

/// For works that treat every pixel alike: one row for each task is quicker than one column, and
/// rows that tasks must cut are better joined first. `cube` has no gaps between its rows.
Cube in_handy_rows(const Cube& cube);

/// Whether `finish_chain` and `lower_elementwise` take this function.
bool has_stages(ir::Function function);

/// Joins to the chain the element-wise operators that follow `tensor`, whose values it holds, and
/// defines the last one's output.
void finish_chain(Chain& chain, ir::TensorId tensor, Lowering& lowering);

/// An Add or an Elementwise.
void lower_elementwise(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
