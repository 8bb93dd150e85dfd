#include "kernels/micro/neon.h"
#include "kernels/micro/row_loops.h"

namespace npuforge::kernels {

const RowKernels kNeonRowKernels = RowLoopsOf<Neon>::kTable;

}  // namespace npuforge::kernels
