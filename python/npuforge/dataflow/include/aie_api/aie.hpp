// Kernels for the AI Engine include this even if they are scalar. AMD's vector API is not here.
#pragma once

#include <math.h>

namespace aie {
constexpr unsigned vector_decl_align = 32;
}
