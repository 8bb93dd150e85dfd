#include "kernels/micro/line_loops.h"
#include "kernels/micro/neon.h"
#include "kernels/micro/word_loops.h"

namespace npuforge::kernels {

const LineKernels kNeonLineKernels = LineLoopsOf<Neon>::kTable;
const WordKernels kNeonWordKernels = WordLoopsOf<Neon>::kTable;

}  // namespace npuforge::kernels
