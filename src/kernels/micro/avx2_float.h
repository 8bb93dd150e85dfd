// Shared by the sources that are compiled with -mavx2 -mfma -mf16c. See avx2.h.
#pragma once

#include "kernels/micro/avx2.h"
#include "kernels/micro/float_kernels.h"

namespace npuforge::kernels::avx2 {

inline __m128i load_16(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
inline void store_16(void* to, __m128i value) {
  _mm_storeu_si128(static_cast<__m128i*>(to), value);
}

// The table for AVX-512 has these too.
void widen_halves(ByteRows halves, Extent extent, float* values, size_t stride);
void narrow_to_halves(const float* values, size_t stride, size_t groups, uint8_t* halves);
void widen_to_sums(const uint8_t* bytes, size_t rows, int32_t* sums);
void stencil_floats(const FloatStencil& job);
void interpolate(const Interpolation& function, size_t rows, float* values);

void rescale(const DoubleRescale& job, const int32_t* sums, const uint8_t* addends, size_t rows,
             uint8_t* bytes);

}  // namespace npuforge::kernels::avx2
