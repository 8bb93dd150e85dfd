// The fastest kernels for a GeneralConvolution in float32. Each is null for a layer or an
// instruction set that it does not cover, and the count of threads never changes its results.
#pragma once

#include "kernels/general_convolution.h"

namespace npuforge::kernels {

inline bool is_float32(const GeneralConvolution& c) {
  return c.input_type == ElementType::kFloat32 && c.weight_type == c.input_type &&
         c.output_type == c.input_type;
}

/// A dense layer of two dimensions, which agrees with the twin as a GeneralKernel does. Its second
/// operand is null, or has the output's size and is added to the finished sums before the clamp.
std::unique_ptr<BinaryKernel> make_dense_kernel(const GeneralConvolution& convolution,
                                                const ConstantOperands& constants,
                                                Workspace& workspace,
                                                InstructionSet set = default_instruction_set());

/// The same, with the same results, for a pointwise layer. It packs the weights anew in each run,
/// so they must outlive it.
std::unique_ptr<BinaryKernel> make_borrowing_kernel(const GeneralConvolution& convolution,
                                                    const ConstantOperands& constants,
                                                    Workspace& workspace,
                                                    InstructionSet set = default_instruction_set());

/// The same for a 3x3 layer with enough pixels and channels, in a quarter of the multiplications
/// and four times the memory for weights. It rounds worse, and relative to all 6x6 inputs under a
/// patch of 4x4 outputs; if one of those is not finite, any of these may be NaN.
std::unique_ptr<BinaryKernel> make_winograd_kernel(const GeneralConvolution& convolution,
                                                   const ConstantOperands& constants,
                                                   Workspace& workspace,
                                                   InstructionSet set = default_instruction_set());

/// A depthwise layer of two dimensions with 3, 5 or 7 adjacent taps along a row.
std::unique_ptr<Kernel> make_depthwise_kernel(const GeneralConvolution& convolution,
                                              const ConstantOperands& constants,
                                              Workspace& workspace,
                                              InstructionSet set = default_instruction_set());

/// The form kMatrices without biases. The second operand is the weights.
std::unique_ptr<BinaryKernel> make_matrices_kernel(const GeneralConvolution& convolution,
                                                   Workspace& workspace,
                                                   InstructionSet set = default_instruction_set());

}  // namespace npuforge::kernels
