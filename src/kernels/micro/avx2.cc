#include "kernels/micro/avx2.h"

namespace npuforge::kernels {

const MicroKernels kAvx2MicroKernels{avx2::widen,    avx2::interleave, avx2::multiply,
                                     avx2::dot,      avx2::stencil,    nullptr,
                                     avx2::add_rows, avx2::requantize};

}  // namespace npuforge::kernels
