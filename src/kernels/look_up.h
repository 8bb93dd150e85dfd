// Any function from bytes to bytes.
#pragma once

#include <array>
#include <memory>

#include "kernels/instruction_set.h"
#include "kernels/kernel.h"

namespace npuforge::kernels {

struct ByteFunction {
  size_t count = 0;
  std::array<uint8_t, 256> table{};
};

/// The plain twin.
void look_up(const ByteFunction& function, const uint8_t* input, uint8_t* output);

std::unique_ptr<Kernel> make_kernel(const ByteFunction& function, Workspace& workspace,
                                    InstructionSet set = default_instruction_set());

}  // namespace npuforge::kernels
