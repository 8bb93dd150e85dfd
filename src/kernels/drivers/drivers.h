// The tuned convolutions that `make_kernel` chooses from.
#pragma once

#include "kernels/convolution.h"
#include "kernels/micro/micro_kernels.h"
#include "kernels/planar_convolution.h"

namespace npuforge::kernels {

/// The fastest. Null for an instruction set or a shape that the fused micro-kernels do not suit.
std::unique_ptr<Kernel> make_fused_kernel(const Convolution& convolution, Workspace& workspace,
                                          InstructionSet set);

/// Takes any convolution that is not depthwise.
std::unique_ptr<Kernel> make_matrix_kernel(const Convolution& convolution, Workspace& workspace,
                                           const MicroKernels& micro);

/// Null if the windows are spread too thinly to be worth unpacking the area under them.
std::unique_ptr<Kernel> make_depthwise_kernel(const Convolution& convolution, Workspace& workspace,
                                              const MicroKernels& micro);

/// Whether the rows of a plane follow each other directly.
inline bool has_no_gaps(int32_t rows, int32_t columns, size_t row_stride) {
  return rows == 1 || row_stride == static_cast<size_t>(columns);
}

/// Null unless the bytes under one window are the whole input, and the output's are consecutive.
std::unique_ptr<Kernel> make_pixel_kernel(const PlanarConvolution& convolution,
                                          Workspace& workspace, InstructionSet set);

/// Null unless each output plane is a multiple of one input plane of uint8, and neither has gaps.
std::unique_ptr<Kernel> make_scaling_kernel(const PlanarConvolution& convolution,
                                            Workspace& workspace, InstructionSet set);

/// Null unless enough filters share enough planes.
std::unique_ptr<Kernel> make_matrix_kernel(const PlanarConvolution& convolution,
                                           Workspace& workspace, const MicroKernels& micro);

/// Null for a column stride above 2, or if the padding would dwarf the input.
std::unique_ptr<Kernel> make_stencil_kernel(const PlanarConvolution& convolution,
                                            Workspace& workspace, const MicroKernels& micro);

}  // namespace npuforge::kernels
