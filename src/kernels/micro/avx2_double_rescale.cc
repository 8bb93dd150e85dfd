#include "kernels/micro/avx2_float.h"
#include "kernels/micro/double_rescale_loops.h"

namespace npuforge::kernels::avx2 {
namespace {

struct Math {
  using Ints = Sums;
  using Doubles = double __attribute__((vector_size(32)));

  static Doubles low(Ints ints, uint32_t word) {
    return _mm256_castsi256_pd(_mm256_unpacklo_epi32(as_vector(ints), as_vector(Ints{} + word)));
  }
  static Doubles high(Ints ints, uint32_t word) {
    return _mm256_castsi256_pd(_mm256_unpackhi_epi32(as_vector(ints), as_vector(Ints{} + word)));
  }
  static Ints low_words(Doubles low, Doubles high) {
    return reinterpret_cast<Ints>(
        _mm256_shuffle_ps(_mm256_castpd_ps(low), _mm256_castpd_ps(high), _MM_SHUFFLE(2, 0, 2, 0)));
  }
  static Doubles low(const double* values) { return _mm256_loadu2_m128d(values + 4, values); }
  static Doubles high(const double* values) { return low(values + 2); }
  static Ints widen(const uint8_t* bytes) {
    return as_sums(_mm256_cvtepi8_epi32(_mm_loadu_si64(bytes)));
  }
  static Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
  static Doubles clamp(Doubles values, Doubles least, Doubles most) {
    return _mm256_min_pd(_mm256_max_pd(values, least), most);
  }

  class Encoder {
   public:
    Encoder(const DoubleRescale::Columns& columns, int16_t offset)
        : offset_(_mm256_set1_epi16(offset)),
          lowest_(_mm256_broadcastsi128_si256(load_16(columns.lowest))),
          highest_(_mm256_broadcastsi128_si256(load_16(columns.highest))) {}

    Ints operator()(Ints a, Ints b, Ints c, Ints d) const {
      return clamp(as_sums(_mm256_permutevar8x32_epi32(_mm256_packs_epi16(words(a, b), words(c, d)),
                                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))));
    }
    Ints clamp(Ints bytes) const {
      return as_sums(_mm256_min_epi8(_mm256_max_epi8(as_vector(bytes), lowest_), highest_));
    }

   private:
    __m256i words(Ints a, Ints b) const {
      return _mm256_adds_epi16(_mm256_packs_epi32(as_vector(a), as_vector(b)), offset_);
    }

    __m256i offset_;
    __m256i lowest_;
    __m256i highest_;
  };

  static void store(uint8_t* to, Ints bytes, size_t count) {
    if (count == sizeof bytes) return avx2::store(to, as_vector(bytes));
    store_16(to, _mm256_castsi256_si128(as_vector(bytes)));
  }
};

}  // namespace

void rescale(const DoubleRescale& job, const int32_t* sums, const uint8_t* addends, size_t rows,
             uint8_t* bytes) {
  DoubleRescaleLoops<Math>::rescale(job, sums, addends, rows, bytes);
}

}  // namespace npuforge::kernels::avx2
