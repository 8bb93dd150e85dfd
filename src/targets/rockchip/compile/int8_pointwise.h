// Quantised operators whose every result depends on one element of each operand.
#pragma once

#include <optional>

#include "targets/rockchip/compile/int8_arithmetic.h"
#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {

/// Of an operator that has an epilogue.
Clamp clamp_of(const ir::Node& node);

/// Nothing but for a quantised sum, difference or product.
std::optional<Binary> binary_of(const ir::Node& node);

/// The real factors that an operator here applies, for checking their size before the above.
std::vector<double> factors_of(const ir::Node& node);

/// Whether it is a function of one tensor, or of that and a constant of one element.
bool is_unary(const ir::Node& node);

/// Operators that are together a function of one tensor, such as x * sigmoid(x).
struct Composition {
  std::vector<const ir::Operator*> operators;
  Response response;
  std::optional<Scaling> scaling;  ///< if that is all that they do

  /// The longest one in the partition that starts at `first`, which reads `source`, and of which
  /// nothing else needs more than the last result. It may be empty. With `owns_source`, nothing
  /// else needs that either.
  static Composition from(const ir::Operator& first, ir::TensorId source, bool owns_source,
                          const Lowering& lowering);

  ir::TensorId output() const { return operators.back()->outputs[0]; }
  /// Uses BN and what follows it, on value - `origin`.
  void add_stages(int32_t origin, Stages& stages) const;
};

void lower_pointwise(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
