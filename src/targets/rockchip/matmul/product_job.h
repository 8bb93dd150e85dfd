// A matrix product as 1x1 convolutions of an image that is one pixel wide: a row of A is a pixel, K
// its channels, and a column of B a kernel.
#pragma once

#include <memory>

#include "runtime/device.h"
#include "targets/rockchip/matmul/weight_layout.h"

namespace npuforge::rockchip {

/// Boards are reported to compute such an image wrongly unless its height is a multiple of this.
constexpr size_t kRowMultiple = 4;

struct ProductBuffers {
  runtime::DeviceBuffer& input;    ///< [padded K in atoms][rows][atom]
  runtime::DeviceBuffer& weights;  ///< in the native order
  runtime::DeviceBuffer& sums;     ///< [segment][padded N / 4][rows][4], of 32 bits
};

size_t input_bytes(const WeightLayout& weights, size_t rows);
size_t sum_bytes(const WeightLayout& weights, size_t rows);

struct ProductJob {
  std::unique_ptr<runtime::DeviceBuffer> commands;
  std::unique_ptr<runtime::Submission> submission;
};

/// `rows` is a multiple of kRowMultiple. The tasks are dealt out among the cores of `core_mask`.
ProductJob compile_product(runtime::Device& device, const WeightLayout& weights, size_t rows,
                           const ProductBuffers& buffers, uint32_t core_mask);

}  // namespace npuforge::rockchip
