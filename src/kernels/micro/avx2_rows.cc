#include "kernels/micro/avx2_vectors.h"
#include "kernels/micro/row_loops.h"

namespace npuforge::kernels {

const RowKernels kAvx2RowKernels = RowLoopsOf<Avx2>::kTable;

}  // namespace npuforge::kernels
