#include "kernels/micro/avx512.h"
#include "kernels/micro/fused_loops.h"

namespace npuforge::kernels {

const FusedKernels kAvx512FusedKernels = FusedLoopsOf<Avx512>::kTable;

}  // namespace npuforge::kernels
