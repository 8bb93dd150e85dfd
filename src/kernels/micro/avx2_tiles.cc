#include "kernels/micro/avx2.h"
#include "kernels/micro/tile_loops.h"

namespace npuforge::kernels {
namespace {

// The instructions for minimum and maximum give their second operand if either is NaN.

struct Floats {
  using Lane = float;
  using Vector = float __attribute__((vector_size(32)));

  static Vector broadcast(Lane lane) { return _mm256_set1_ps(lane); }
  static void add_product(Vector& sum, Vector a, Vector b) { sum = _mm256_fmadd_ps(a, b, sum); }
  static Vector clamp(Vector value, Vector min, Vector max) {
    return _mm256_min_ps(max, _mm256_max_ps(min, value));
  }
};

struct Doubles {
  using Lane = double;
  using Vector = double __attribute__((vector_size(32)));

  static Vector broadcast(Lane lane) { return _mm256_set1_pd(lane); }
  static void add_product(Vector& sum, Vector a, Vector b) { sum = _mm256_fmadd_pd(a, b, sum); }
  static Vector clamp(Vector value, Vector min, Vector max) {
    return _mm256_min_pd(max, _mm256_max_pd(min, value));
  }
};

struct Pairs {
  using Lane = int32_t;
  using Vector = avx2::Sums;

  static Vector broadcast(Lane lane) { return avx2::as_sums(_mm256_set1_epi32(lane)); }
  static void add_product(Vector& sum, Vector a, Vector b) {
    // GCC would copy the sum twice around an addition of its own.
    asm("vpaddd %1, %0, %0"
        : "+x"(sum)
        : "x"(avx2::pair_products(avx2::as_vector(a), avx2::as_vector(b))));
  }
};

}  // namespace

const TileKernels kAvx2TileKernels{kTileLoops<Floats>, kTileLoops<Doubles>, kTileLoops<Pairs>};

}  // namespace npuforge::kernels
