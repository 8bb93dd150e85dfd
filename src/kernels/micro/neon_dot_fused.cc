#include "kernels/micro/fused_loops.h"
#include "kernels/micro/neon.h"

namespace npuforge::kernels {

const FusedKernels kNeonDotFusedKernels = FusedLoopsOf<Neon>::kTable;

}  // namespace npuforge::kernels
