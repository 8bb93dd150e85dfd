// Sums of products of any element types, left as they are and not turned into bytes: convolutions
// of up to three dimensions, transposed ones and matrix products. Weights are operands of each run.
#pragma once

#include <array>
#include <cmath>
#include <memory>

#include "kernels/instruction_set.h"
#include "kernels/kernel.h"
#include "kernels/window.h"
#include "numeric/element_type.h"

namespace npuforge::kernels {

/// output = clamp(bias + sum of (input - its zero point) * (weight - its zero point)), over the
/// taps that fall inside the input. Input and output are [batch][depth][row][column][channel].
///
/// The types are all floats or all integers. Floats are summed in float32 or better, in float64 if
/// that is the output's type, and rounded to the output's type once. A tuned kernel may also
/// multiply the weights that fall outside the input by zero.
struct GeneralConvolution {
  enum class Form : uint8_t {
    kDense,  ///< weights [output channel][tap][input channel]
    /// Weights [tap][output channel]. Output channel o reads only input channel
    /// o / (output_channels / input_channels).
    kDepthwise,
    /// As kDense, with no dilation, and input and output change roles in each WindowAxis: through
    /// tap t, input position i adds to output position i * stride + t - pad_before.
    kTransposed,
    /// One tap, and weights [batch][input channel][output channel].
    kMatrices,
  };

  Form form = Form::kDense;
  int32_t batches = 1;
  std::array<WindowAxis, 3> axes;  ///< depth, rows, columns
  int32_t input_channels = 1;
  int32_t output_channels = 1;
  int32_t biases = 0;  ///< none, one for all, or one for each output channel

  ElementType input_type = ElementType::kFloat32;
  ElementType weight_type = ElementType::kFloat32;
  ElementType output_type = ElementType::kFloat32;  ///< also that of the biases

  /// Only for floats. NaN stays NaN.
  float min = -INFINITY;
  float max = INFINITY;
};

/// No alignment is promised.
struct ConvolutionOperands {
  const uint8_t* input;
  const uint8_t* weights;
  const uint8_t* biases;
  /// Inside the range of their tensors' types, and zero for floats.
  int32_t input_zero_point;
  int32_t weight_zero_point;
  uint8_t* output;
};

/// The plain twin. False if an integer sum, taken in the order of the weights with the bias last,
/// ever leaves the range of the output's type; that output is then any value.
[[nodiscard]] bool convolve(const GeneralConvolution& convolution,
                            const ConvolutionOperands& operands);

/// As Kernel, but floats agree with the plain twin only to the rounding of their sums. The count of
/// threads never changes a result.
class GeneralKernel {
 public:
  virtual ~GeneralKernel() = default;
  [[nodiscard]] virtual bool run(const ConvolutionOperands& operands) const = 0;
};

std::unique_ptr<GeneralKernel> make_kernel(const GeneralConvolution& convolution,
                                           Workspace& workspace,
                                           InstructionSet set = default_instruction_set());

struct ConstantOperands {
  const uint8_t* weights;
  const uint8_t* biases;
  int32_t weight_zero_point = 0;  ///< the input has none
};

/// A faster kernel that packs constant weights once, or null. It covers dense and depthwise layers
/// of two dimensions, and transposed ones whose windows lie side by side: in float32, or from int16
/// and int8 to sums that no input can take out of int48. It agrees with the twin as a GeneralKernel
/// does.
std::unique_ptr<Kernel> make_packed_kernel(const GeneralConvolution& convolution,
                                           const ConstantOperands& constants, Workspace& workspace,
                                           InstructionSet set = default_instruction_set());

}  // namespace npuforge::kernels
