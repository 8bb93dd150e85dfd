// The table of float_kernels.h for AVX-512. What memory bounds is left to AVX2's loops.
#include "kernels/micro/avx512.h"
// Second, since the first silences warnings about the intrinsics' own header.
#include "kernels/micro/avx2_float.h"
#include "kernels/micro/float_loops.h"

namespace npuforge::kernels {
namespace {

/// With many rows and few columns, few conversions serve the tile's 24 multiply-adds.
struct Math {
  using Vector = Avx512::Floats;
  static constexpr size_t kRows = 12;
  static constexpr size_t kVectors = 2;

  template <bool kBfloat>
  static Vector widen(const uint16_t* from) {
    const __m256i bits = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
    if (!kBfloat) return _mm512_cvtph_ps(bits);
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(bits), 16));
  }
  static void add_product(Vector& sum, Vector a, Vector b) { Avx512::add_products(sum, a, b); }
};

}  // namespace

const FloatKernels kAvx512FloatKernels{avx2::widen_halves,   avx2::narrow_to_halves,
                                       avx2::widen_to_sums,  FloatLoops<Math>::multiply,
                                       avx2::stencil_floats, FloatLoops<Math>::combine,
                                       avx2::interpolate,    avx2::rescale};

}  // namespace npuforge::kernels
