// Faster ways to the reference's bytes and faults, for the common cases of general operators. Each
// gives an empty kernel for a node that it does not cover. Private to this folder.
#pragma once

#include "kernels/kernel.h"
#include "runtime/host.h"

namespace npuforge::cpu {

/// Moving a byte through the second-level cache, in the Scheduler's multiply-adds.
constexpr double kWorkPerByte = 1.5;

/// The elements of the axes from `first` up to `end`.
inline size_t count_of(const ir::Shape& shape, size_t first, size_t end) {
  return ir::element_count({shape.data() + first, shape.data() + end});
}

runtime::HostKernel adapt(std::shared_ptr<kernels::Kernel> kernel);

/// Whether a multiplication of floats surely has no shift, which would be a fault.
bool multiplies_plainly(const ir::Node& node);

/// Any function of one byte, from the reference's results for all 256.
runtime::HostKernel by_table(const ir::Node& node, kernels::Workspace& workspace);

/// Any function of two bytes, likewise.
runtime::HostKernel by_pair_table(const ir::Node& node, kernels::Workspace& workspace);

/// A Rescale from int32 to int8 with constant parameters.
runtime::HostKernel rescale_to_bytes(const ir::Node& node, kernels::Workspace& workspace);

/// Sums, differences and products in float32 and float64.
runtime::HostKernel float_arithmetic(const ir::Node& node, kernels::Workspace& workspace);

/// A Cast from float32 to 8 bits.
runtime::HostKernel floats_to_bytes(const ir::Node& node, kernels::Workspace& workspace);

/// A Normalize with few channels.
runtime::HostKernel normalize_pixels(const ir::Node& node, kernels::Workspace& workspace);

/// A Map from bytes to bytes with a constant table.
runtime::HostKernel map_bytes(const ir::Node& node, kernels::Workspace& workspace);

/// An 8-bit Mean over neighbouring axes.
runtime::HostKernel mean_of_bytes(const ir::Node& node, kernels::Workspace& workspace);

/// An ArgMax along the last axis of bytes.
runtime::HostKernel arg_max_of_bytes(const ir::Node& node, kernels::Workspace& workspace);

/// A Concatenate.
runtime::HostKernel join_rows(const ir::Node& node, kernels::Workspace& workspace);

/// A Pad of one axis with a constant of equal bytes.
runtime::HostKernel pad_one_axis(const ir::Node& node, kernels::Workspace& workspace);

/// A bilinear Interpolate of bytes or float32.
runtime::HostKernel blend_rows(const ir::Node& node, kernels::Workspace& workspace);

/// A Requantize from int48 to int16.
runtime::HostKernel requantize_to_words(const ir::Node& node, kernels::Workspace& workspace);

/// The sum, difference or product of two int16 tensors of one shape.
runtime::HostKernel combine_words(const ir::Node& node, kernels::Workspace& workspace);

/// A Transpose of values of four bytes that moves the last axis.
runtime::HostKernel transpose_lanes(const ir::Node& node, kernels::Workspace& workspace);

// These compute in float32 where the reference has float64. So all but their plain arithmetic may
// differ from it in the last bits, as a convolution may.

/// The largest of bytes or of float32 values, or the mean of the latter, in each window.
runtime::HostKernel pool_windows(const ir::Node& node, kernels::Workspace& workspace);

/// Float32 activations, and arithmetic whose smaller operand is one row or one column.
runtime::HostKernel float_lines(const ir::Node& node, kernels::Workspace& workspace);

/// A float32 Softmax or LayerNormalize.
runtime::HostKernel normalize_rows(const ir::Node& node, kernels::Workspace& workspace);

/// A float32 Mean over neighbouring axes.
runtime::HostKernel mean_of_floats(const ir::Node& node, kernels::Workspace& workspace);

runtime::HostKernel attend_in_blocks(const ir::Node& node, kernels::Workspace& workspace);

}  // namespace npuforge::cpu
