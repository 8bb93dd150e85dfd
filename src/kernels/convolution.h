// Exact 8-bit convolution of images whose channels are interleaved (NHWC).
#pragma once

#include <memory>
#include <vector>

#include "base/bytes.h"
#include "kernels/instruction_set.h"
#include "kernels/kernel.h"
#include "kernels/quantized.h"
#include "kernels/window.h"

namespace npuforge::kernels {

/// output = epilogue(bias + sum of decoded input * decoded weight), summed in 32 bits that wrap.
/// A matrix multiply is the case of one tap and one column.
struct Convolution {
  int32_t batches = 1;
  Window window;
  int32_t input_channels = 1;
  int32_t output_channels = 1;
  /// Output channel o reads only input channel o / (output_channels / input_channels).
  bool depthwise = false;

  ByteEncoding input;
  ByteEncoding weight;
  /// [output channel][row][column][input channel]; depthwise: [row][column][output channel].
  base::ByteView weights;
  std::vector<int32_t> biases;  ///< one per output channel
  Epilogue epilogue;

  /// Lets the kernel keep `weights`, which must then outlive it, and pack them again in each run.
  /// That is faster for a single run, since a packed copy costs more in page faults than in work.
  bool borrows_weights = false;
};

/// The plain twin.
void convolve(const Convolution& convolution, const uint8_t* input, uint8_t* output);

std::unique_ptr<Kernel> make_kernel(const Convolution& convolution, Workspace& workspace,
                                    InstructionSet set = default_instruction_set());

}  // namespace npuforge::kernels
