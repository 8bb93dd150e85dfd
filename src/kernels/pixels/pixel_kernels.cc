#include "kernels/pixels/pixel_kernels.h"

#include "kernels/instruction_set.h"

namespace npuforge::kernels {

const PixelKernels& pixel_kernels() {
#ifdef __x86_64__
  static const bool tuned = default_instruction_set() != InstructionSet::kPortable;
  if (tuned) return kAvx2PixelKernels;
#endif
  return kPlainPixelKernels;
}

}  // namespace npuforge::kernels
