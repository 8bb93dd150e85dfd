#include <immintrin.h>

#include "kernels/language/panel_loops.h"
#include "kernels/language/tables.h"

namespace npuforge::kernels {
namespace {

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));
  using Ints = int32_t __attribute__((vector_size(32)));
  static constexpr size_t kLanes = 8;
  static constexpr size_t kTokens = 4;
  static constexpr size_t kCacheVectors = 2;

  static __m256i raw(Ints lanes) { return reinterpret_cast<__m256i>(lanes); }
  static Ints ints(__m256i lanes) { return reinterpret_cast<Ints>(lanes); }

  static Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static Ints round(Floats values) { return ints(_mm256_cvtps_epi32(values)); }

  static Ints first_lanes(size_t count) {
    return Ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int32_t>(count);
  }
  static Floats load_first(const float* from, size_t count, Floats filler) {
    const Floats loaded = _mm256_maskload_ps(from, raw(first_lanes(count)));
    return first_lanes(count) ? loaded : filler;
  }
  static void store_first(Floats values, float* to, size_t count) {
    _mm256_maskstore_ps(to, raw(first_lanes(count)), values);
  }

  static float sum_of_lanes(Floats values) {
    __m128 sums = _mm256_castps256_ps128(values) + _mm256_extractf128_ps(values, 1);
    sums += _mm_movehl_ps(sums, sums);
    return sums[0] + sums[1];
  }
  static float largest_lane(Floats values) {
    __m128 maxima = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    maxima = _mm_max_ps(maxima, _mm_movehl_ps(maxima, maxima));
    return _mm_max_ss(maxima, _mm_movehdup_ps(maxima))[0];
  }

  static Floats load_halves(const uint8_t* from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  }
  static void store_halves(Floats values, uint16_t* to) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                     _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }
  static void store_codes(const Ints* codes, int8_t* to) {
    const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(raw(codes[0]), raw(codes[1])),
                                             _mm256_packs_epi32(raw(codes[2]), raw(codes[3])));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm256_permutevar8x32_epi32(bytes, raw(Ints{0, 4, 1, 5, 2, 6, 3, 7})));
  }

  static Ints sum_pairs(__m256i words) {
    return ints(_mm256_madd_epi16(words, _mm256_set1_epi16(1)));
  }

  template <PanelFormat kFormat>
  struct Dot {
    static Ints start(const ActivationGroup&) { return Ints{}; }

    static Ints step(Ints dot, Ints codes, Ints inputs) {
      if constexpr (kFormat == PanelFormat::kCentred8) {
        // Two products of whole bytes can saturate 16 bits; with the weight's sign moved to the
        // input they reach only 2 * 128 * 127.
        const __m256i weights = _mm256_xor_si256(raw(codes), _mm256_set1_epi8(-128));
        dot += sum_pairs(
            _mm256_maddubs_epi16(_mm256_abs_epi8(weights), _mm256_sign_epi8(raw(inputs), weights)));
      } else {
        // A whole group stays within 16 bits: 16 * 15 * 127.
        dot = ints(_mm256_add_epi16(raw(dot), _mm256_maddubs_epi16(raw(codes), raw(inputs))));
      }
      // Left to itself, GCC computes all of a group's products first, and spills them.
      asm("" : "+x"(dot));
      return dot;
    }

    static Ints finish(Ints dot, const ActivationGroup& inputs) {
      if (kFormat == PanelFormat::kCentred8) return dot;
      return sum_pairs(raw(dot)) + (kFormat == PanelFormat::kCentred4 ? inputs.centring4 : 0);
    }
  };
};

}  // namespace

constinit const LanguageKernels kAvx2LanguageKernels =
    VectorLoops<Avx2>::table("avx2", PanelLoops<Avx2>::multiply);

}  // namespace npuforge::kernels
