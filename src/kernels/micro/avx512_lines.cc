#include "kernels/micro/avx512.h"
#include "kernels/micro/line_loops.h"
#include "kernels/micro/word_loops.h"

namespace npuforge::kernels {

const LineKernels kAvx512LineKernels = LineLoopsOf<Avx512>::kTable;
const WordKernels kAvx512WordKernels = WordLoopsOf<Avx512>::kTable;

}  // namespace npuforge::kernels
