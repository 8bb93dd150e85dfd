// The table of float_kernels.h for AVX-512. What memory bounds is left to AVX2's loops.
#include "kernels/micro/avx512.h"
// Second, since the first silences warnings about the intrinsics' own header.
#include "kernels/micro/avx2_float.h"
#include "kernels/micro/double_rescale_loops.h"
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

struct RescaleMath {
  using Ints = Avx512::Ints;
  using Doubles = Avx512::Doubles;

  static Doubles low(Ints ints, uint32_t word) {
    return _mm512_castsi512_pd(
        _mm512_unpacklo_epi32(Avx512::raw(ints), Avx512::raw(Ints{} + word)));
  }
  static Doubles high(Ints ints, uint32_t word) {
    return _mm512_castsi512_pd(
        _mm512_unpackhi_epi32(Avx512::raw(ints), Avx512::raw(Ints{} + word)));
  }
  static Ints low_words(Doubles low, Doubles high) {
    return reinterpret_cast<Ints>(
        _mm512_shuffle_ps(_mm512_castpd_ps(low), _mm512_castpd_ps(high), _MM_SHUFFLE(2, 0, 2, 0)));
  }
  static Doubles low(const double* values) {
    return _mm512_shuffle_f64x2(_mm512_loadu_pd(values), _mm512_loadu_pd(values + 8),
                                _MM_SHUFFLE(2, 0, 2, 0));
  }
  static Doubles high(const double* values) {
    return _mm512_shuffle_f64x2(_mm512_loadu_pd(values), _mm512_loadu_pd(values + 8),
                                _MM_SHUFFLE(3, 1, 3, 1));
  }
  static Ints widen(const uint8_t* bytes) {
    return reinterpret_cast<Ints>(_mm512_cvtepi8_epi32(avx2::load_16(bytes)));
  }
  static Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
  static Doubles clamp(Doubles values, Doubles least, Doubles most) {
    return _mm512_min_pd(_mm512_max_pd(values, least), most);
  }

  class Encoder {
   public:
    Encoder(const DoubleRescale::Columns& columns, int16_t offset)
        : offset_(_mm512_set1_epi16(offset)),
          lowest_(_mm512_broadcast_i32x4(avx2::load_16(columns.lowest))),
          highest_(_mm512_broadcast_i32x4(avx2::load_16(columns.highest))) {}

    Ints operator()(Ints a, Ints b, Ints c, Ints d) const {
      return clamp(
          reinterpret_cast<Ints>(Avx512::transpose(_mm512_packs_epi16(words(a, b), words(c, d)))));
    }
    Ints clamp(Ints bytes) const {
      return reinterpret_cast<Ints>(
          _mm512_min_epi8(_mm512_max_epi8(Avx512::raw(bytes), lowest_), highest_));
    }

   private:
    __m512i words(Ints a, Ints b) const {
      return _mm512_adds_epi16(_mm512_packs_epi32(Avx512::raw(a), Avx512::raw(b)), offset_);
    }

    __m512i offset_;
    __m512i lowest_;
    __m512i highest_;
  };

  static void store(uint8_t* to, Ints bytes, size_t count) {
    Avx512::store_part(to, bytes, 0, count);
  }
};

}  // namespace

const FloatKernels kAvx512FloatKernels{
    avx2::widen_halves,   avx2::narrow_to_halves,
    avx2::widen_to_sums,  FloatLoops<Math>::multiply,
    avx2::stencil_floats, FloatLoops<Math>::combine,
    avx2::interpolate,    DoubleRescaleLoops<RescaleMath>::rescale};

}  // namespace npuforge::kernels
