// Turns int32 values that lie in memory into bytes.
#pragma once

#include <memory>

#include "kernels/instruction_set.h"
#include "kernels/kernel.h"
#include "kernels/quantized.h"

namespace npuforge::kernels {

/// Values and bytes are [row][channel]. The plain twin is Epilogue::encode.
struct Rescaling {
  size_t rows = 1;
  size_t channels = 1;
  Epilogue epilogue;
};

std::unique_ptr<Kernel> make_kernel(const Rescaling& rescaling, Workspace& workspace,
                                    InstructionSet set = default_instruction_set());

}  // namespace npuforge::kernels
