#include "kernels/micro/avx2_vectors.h"
#include "kernels/micro/line_loops.h"
#include "kernels/micro/word_loops.h"

namespace npuforge::kernels {

const LineKernels kAvx2LineKernels = LineLoopsOf<Avx2>::kTable;
const WordKernels kAvx2WordKernels = WordLoopsOf<Avx2>::kTable;

}  // namespace npuforge::kernels
