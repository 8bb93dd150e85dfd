// Orders of axes, in the terms of ir::Transpose: axis i of the result is axis `order[i]`.
#pragma once

#include <optional>
#include <vector>

#include "ir/tensor.h"

namespace npuforge::compiler {

using Order = std::vector<int32_t>;

Order identity_order(size_t rank);
Order inverse(const Order& order);

/// Of a shape, of amounts for each axis, or of another order, which composes the two.
std::vector<int32_t> permuted(const std::vector<int32_t>& values, const Order& order);

/// The elements stay in their sequence, since only axes of one element move.
bool moves_nothing(const ir::Shape& shape, const Order& order);

/// The shape with leading ones up to `rank`, as broadcasting reads it.
ir::Shape with_rank(ir::Shape shape, size_t rank);

struct ReshapeFirst {
  ir::Shape shape;
  Order order;
};

/// A reshape and then a transpose that do what transposing `source` by `order` and then reshaping
/// it to `result` does. Empty if the reshape joins axes that are not neighbours in `source`.
std::optional<ReshapeFirst> reshape_first(const ir::Shape& source, const Order& order,
                                          const ir::Shape& result);

}  // namespace npuforge::compiler
