// Shared by the sources that are compiled for AVX-512, under the rules of avx2.h.
#pragma once

// GCC 12 takes the deliberately undefined operands inside these intrinsics for mistakes.
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include "kernels/micro/fused_kernels.h"

namespace npuforge::kernels {
namespace {

/// What vectors.h and the files of loops ask for. VNNI multiplies unsigned bytes by
/// signed ones, and never saturates.
struct Avx512 {
  using Ints = uint32_t __attribute__((vector_size(64)));
  using Floats = float __attribute__((vector_size(64)));
  using Pairs = int32_t __attribute__((vector_size(64)));
  using Longs = int64_t __attribute__((vector_size(64)));
  using Doubles = double __attribute__((vector_size(64)));
  using Bytes = uint8_t __attribute__((vector_size(64)));
  static constexpr size_t kPanelVectors = 4;
  static constexpr size_t kValuesPerLane = 4;
  static constexpr bool kSignedBytes = false;

  static __m512i raw(Ints ints) { return reinterpret_cast<__m512i>(ints); }
  /// For a count of 1 to 64.
  static __mmask64 first(size_t count) { return ~uint64_t{0} >> (64 - count); }

  // With the intrinsics, GCC copies each sum at every step.
  static void add_products(Ints& sums, Ints values, Ints weights) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(values), "v"(weights));
  }
  static void add_products(Pairs& sums, Pairs values, Pairs weights) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(values), "v"(weights));
  }
  static void add_products(Floats& sums, Floats values, Floats weights) {
    asm("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(values), "v"(weights));
  }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static Floats clamp(Floats values, Floats min, Floats max) {
    return _mm512_min_ps(max, _mm512_max_ps(min, values));
  }

  /// Each instruction names its own rounding.
  struct RoundingDown {};

  static Ints scale(Ints sums, Floats high, Floats low, Floats offset) {
    constexpr int kDown = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
    const __m512 x = _mm512_cvtepi32_ps(raw(sums));
    const __m512 scaled =
        _mm512_fmadd_round_ps(x, high, _mm512_fmadd_round_ps(x, low, offset, kDown), kDown);
    return reinterpret_cast<Ints>(_mm512_cvt_roundps_epi32(scaled, kDown));
  }
  static Ints scale(Ints sums, Floats high, Floats low, Floats offset, Floats negative_offset) {
    return scale(sums, high, low,
                 _mm512_mask_blend_ps(_mm512_movepi32_mask(raw(sums)), offset, negative_offset));
  }

  /// Transposes the lanes as a 4x4 matrix, which is what packing and unpacking do to their order.
  static __m512i transpose(__m512i lanes) {
    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), lanes);
  }

  class Encoder {
   public:
    explicit Encoder(ByteClamp clamp)
        : offset_(_mm512_set1_epi16(clamp.offset)),
          range_(_mm512_set1_epi8(static_cast<char>(clamp.range))),
          lowest_(_mm512_set1_epi8(static_cast<char>(clamp.lowest))) {}

    Ints operator()(Ints a, Ints b, Ints c, Ints d) const {
      const __m512i bytes =
          _mm512_packus_epi16(_mm512_adds_epi16(_mm512_packs_epi32(raw(a), raw(b)), offset_),
                              _mm512_adds_epi16(_mm512_packs_epi32(raw(c), raw(d)), offset_));
      return reinterpret_cast<Ints>(
          transpose(_mm512_add_epi8(_mm512_min_epu8(bytes, range_), lowest_)));
    }

   private:
    __m512i offset_;
    __m512i range_;
    __m512i lowest_;
  };

  static void store_part(uint8_t* to, Ints bytes, size_t skipped, size_t count) {
    _mm512_mask_storeu_epi8(to - skipped, first(count) << skipped, raw(bytes));
  }

  static Ints load_part(const uint8_t* from, size_t count) {
    return reinterpret_cast<Ints>(_mm512_maskz_loadu_epi8(first(count), from));
  }
  static Ints widen(const uint8_t* from, uint8_t flip) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
    return reinterpret_cast<Ints>(
        _mm512_cvtepu8_epi32(bytes ^ _mm_set1_epi8(static_cast<char>(flip))));
  }
  static bool any_at_most(Ints values, uint32_t limit) {
    return _mm512_cmple_epu32_mask(raw(values), raw(limit - Ints{})) != 0;
  }
  static uint32_t largest(Ints values) { return _mm512_reduce_max_epu32(raw(values)); }

  static Pairs load_words(const uint8_t* from) {
    return reinterpret_cast<Pairs>(
        _mm512_cvtepi16_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
  }
  static void store_words(uint8_t* to, Pairs lanes) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm512_cvtepi32_epi16(reinterpret_cast<__m512i>(lanes)));
  }
  static Longs load_longs(const uint8_t* from) {
    return reinterpret_cast<Longs>(
        _mm512_cvtepi32_epi64(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
  }
  static Doubles clamp(Doubles values, Doubles min, Doubles max) {
    return _mm512_min_pd(max, _mm512_max_pd(min, values));
  }
  static Doubles multiply_add_down(Doubles values, Doubles factors, Doubles offsets) {
    return _mm512_fmadd_round_pd(values, factors, offsets,
                                 _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
  }
  static Pairs truncate(Doubles low, Doubles high) {
    return reinterpret_cast<Pairs>(_mm512_inserti64x4(
        _mm512_castsi256_si512(_mm512_cvttpd_epi32(low)), _mm512_cvttpd_epi32(high), 1));
  }
  static Pairs multiply_q31(Pairs values, Pairs multipliers) {
    const auto a = reinterpret_cast<__m512i>(values);
    const auto b = reinterpret_cast<__m512i>(multipliers);
    const __m512i even = _mm512_mul_epi32(a, b) + (1 << 30);
    const __m512i odd =
        _mm512_mul_epi32(_mm512_srli_epi64(a, 32), _mm512_srli_epi64(b, 32)) + (1 << 30);
    return reinterpret_cast<Pairs>(
        _mm512_mask_blend_epi32(0xAAAA, _mm512_srli_epi64(even, 31), odd + odd));
  }

  /// Holds the table as 128 pairs of bytes. Permuting single bytes would need VBMI, which the first
  /// processors with VNNI lack.
  class ByteTable {
   public:
    explicit ByteTable(const uint8_t* table) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) quarters_[i] = _mm512_loadu_si512(table + 64 * i);
    }

    Ints operator()(Ints vector) const {
      constexpr __mmask64 kOddBytes = 0xAAAAAAAAAAAAAAAA;
      const __m512i bytes = raw(vector);
      const __m512i even = pairs(_mm512_srli_epi16(bytes, 1), _mm512_slli_epi16(bytes, 8));
      const __m512i odd = pairs(_mm512_srli_epi16(bytes, 9), bytes);
      const __m512i places = _mm512_set4_epi32(0x0E0E0C0C, 0x0A0A0808, 0x06060404, 0x02020000) |
                             (bytes & _mm512_set1_epi8(1));
      return reinterpret_cast<Ints>(
          _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(even, places), kOddBytes, odd, places));
    }

   private:
    /// The sign of a word of `halves` selects the upper half of the table.
    __m512i pairs(__m512i indices, __m512i halves) const {
      return _mm512_mask_blend_epi16(
          _mm512_movepi16_mask(halves),
          _mm512_permutex2var_epi16(quarters_[0], indices, quarters_[1]),
          _mm512_permutex2var_epi16(quarters_[2], indices, quarters_[3]));
    }

    __m512i quarters_[4];
  };

  /// Calls `body(done, load)` for each 64 bytes of a row, where `load(source)` gives them flipped.
  [[gnu::always_inline]] static void for_each_vector(const StagedRow& row, const auto& body) {
    const __m512i flip = _mm512_set1_epi8(static_cast<char>(row.flip));
    const size_t count = row.count;
    size_t done = 0;
    for (; done + 64 <= count; done += 64)
      body(done, [&](const uint8_t* source) { return _mm512_loadu_si512(source + done) ^ flip; });
    if (done == count) return;
    body(done, [&](const uint8_t* source) {
      return _mm512_maskz_loadu_epi8(first(count - done), source + done) ^ flip;
    });
  }

  static void copy_bytes(const StagedRow& row, uint8_t* to) {
    for_each_vector(row, [to, source = row.sources[0]](size_t done, const auto& load) {
      _mm512_storeu_si512(to + done, load(source));
    });
  }

  static void interleave_bytes(const StagedRow& row, uint8_t* to) {
    for_each_vector(row, [to, local = row](size_t done, const auto& load) {
      const __m512i a = transpose(load(local.sources[0]));
      const __m512i b = transpose(load(local.sources[1]));
      const __m512i c = transpose(load(local.sources[2]));
      const __m512i d =
          local.sources[3] == local.sources[2] ? c : transpose(load(local.sources[3]));
      const __m512i upper[] = {_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)};
      const __m512i lower[] = {_mm512_unpacklo_epi8(c, d), _mm512_unpackhi_epi8(c, d)};
      uint8_t* const lanes = to + done * kLaneBytes;
      _mm512_storeu_si512(lanes, _mm512_unpacklo_epi16(upper[0], lower[0]));
      _mm512_storeu_si512(lanes + 64, _mm512_unpackhi_epi16(upper[0], lower[0]));
      _mm512_storeu_si512(lanes + 128, _mm512_unpacklo_epi16(upper[1], lower[1]));
      _mm512_storeu_si512(lanes + 192, _mm512_unpackhi_epi16(upper[1], lower[1]));
    });
  }
};

}  // namespace
}  // namespace npuforge::kernels
