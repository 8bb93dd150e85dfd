#include "kernels/micro/avx512.h"
#include "kernels/micro/row_loops.h"

namespace npuforge::kernels {

const RowKernels kAvx512RowKernels = RowLoopsOf<Avx512>::kTable;

}  // namespace npuforge::kernels
