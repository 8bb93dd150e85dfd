// Random operands, and the comparison of one operator on the CPU target with the reference.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "support/random.h"
#include "targets/cpu/cpu_host.h"

namespace npuforge::cpu {

using Bytes = std::vector<uint8_t>;

/// Floats are from -8 to 8, or with `wild` now and then anything.
ir::Tensor constant(test::Random& random, ElementType type, ir::Shape shape, bool wild = false);
ir::Tensor scalar(float value);
ir::Shape random_image(test::Random& random);

/// How far a float may be from the reference's.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// With every instruction set. One thread and three must give the same bytes, and not allocate.
void check(ir::Operation operation, std::vector<ir::Tensor> tensors, Tolerance tolerance = {},
           std::optional<ElementType> output_type = {}, Sums sums = Sums::kDirect);

}  // namespace npuforge::cpu
