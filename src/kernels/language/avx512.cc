// GCC 12 warns of the undefined vectors that its own intrinsics pass as unused operands.
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <immintrin.h>

#include "kernels/language/panel_loops.h"
#include "kernels/language/tables.h"

namespace npuforge::kernels {
namespace {

struct Avx512 {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = int32_t __attribute__((vector_size(64)));
  static constexpr size_t kLanes = 16;
  static constexpr size_t kTokens = 6;
  static constexpr size_t kCacheVectors = 4;

  static __m512i raw(Ints lanes) { return reinterpret_cast<__m512i>(lanes); }
  static Ints ints(__m512i lanes) { return reinterpret_cast<Ints>(lanes); }

  static Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static Ints round(Floats values) { return ints(_mm512_cvtps_epi32(values)); }

  static Floats load_first(const float* from, size_t count, Floats filler) {
    return _mm512_mask_loadu_ps(filler, (1U << count) - 1, from);
  }
  static void store_first(Floats values, float* to, size_t count) {
    _mm512_mask_storeu_ps(to, (1U << count) - 1, values);
  }

  static float sum_of_lanes(Floats values) { return _mm512_reduce_add_ps(values); }
  static float largest_lane(Floats values) { return _mm512_reduce_max_ps(values); }

  static Floats load_halves(const uint8_t* from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
  }
  static void store_halves(Floats values, uint16_t* to) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }
  static void store_codes(const Ints* codes, int8_t* to) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_cvtepi32_epi8(raw(codes[0])));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + kLanes), _mm512_cvtepi32_epi8(raw(codes[1])));
  }

  template <PanelFormat kFormat>
  struct Dot {
    static Ints start(const ActivationGroup& inputs) {
      if (kFormat == PanelFormat::kAffine4) return Ints{};
      return Ints{} + (kFormat == PanelFormat::kCentred4 ? inputs.centring4 : inputs.centring8);
    }

    static Ints step(Ints dot, Ints codes, Ints inputs) {
      return ints(_mm512_dpbusd_epi32(raw(dot), raw(codes), raw(inputs)));
    }

    static Ints finish(Ints dot, const ActivationGroup&) { return dot; }
  };
};

}  // namespace

constinit const LanguageKernels kAvx512LanguageKernels =
    VectorLoops<Avx512>::table("avx512-vnni", PanelLoops<Avx512>::multiply);

}  // namespace npuforge::kernels
