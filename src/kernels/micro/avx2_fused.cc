#include "kernels/micro/avx2_vectors.h"
#include "kernels/micro/fused_loops.h"

namespace npuforge::kernels {

const FusedKernels kAvx2FusedKernels = FusedLoopsOf<Avx2>::kTable;

}  // namespace npuforge::kernels
