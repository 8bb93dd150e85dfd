// Tensors as the device stores them. Schedule's `upload` and `download` are defined beside these.
#pragma once

#include <vector>

#include "ir/tensor.h"
#include "targets/rockchip/compile/work.h"

namespace npuforge::rockchip::compile {

/// Of a host tensor that holds a cube's values as they are.
ElementType element_type(Precision type);

/// int8 for 8-bit tensors, and float16 for floats.
Precision precision_of(const ir::Tensor& tensor);

/// What a stored value of an 8-bit tensor becomes: uint8 loses 128.
int32_t as_int8(const ir::Tensor& tensor, int32_t stored);
/// 0 for floats.
int32_t device_zero_point(const ir::Tensor& tensor);

/// The last dimension is the channels, the one before it the columns if there are three or more,
/// and all others are the rows.
Cube cube_of(const ir::Tensor& tensor);

/// The `cube.bytes()` that an upload of this constant would leave.
std::vector<uint8_t> lay_out(const ir::Tensor& constant, const Cube& cube);

}  // namespace npuforge::rockchip::compile
