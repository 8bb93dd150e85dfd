#include "kernels/micro/line_loops.h"
#include "kernels/micro/neon.h"

namespace npuforge::kernels {

const LineKernels kNeonLineKernels = LineLoopsOf<Neon>::kTable;

}  // namespace npuforge::kernels
