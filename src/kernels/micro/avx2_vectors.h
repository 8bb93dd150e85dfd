// For sources that are compiled with -mavx2 -mfma, under the rules of avx2.h.
#pragma once

#include "kernels/micro/avx2.h"
#include "kernels/micro/fused_kernels.h"
#include "kernels/micro/pieces.h"

namespace npuforge::kernels {
namespace {

/// What vectors.h and the files of loops ask for. Bytes are widened, since AVX2's
/// product of bytes saturates.
struct Avx2 {
  using Ints = avx2::Sums;
  using Floats = float __attribute__((vector_size(32)));
  using Pairs = int32_t __attribute__((vector_size(32)));
  using Longs = int64_t __attribute__((vector_size(32)));
  using Doubles = double __attribute__((vector_size(32)));
  using Bytes = uint8_t __attribute__((vector_size(32)));
  static constexpr size_t kPanelVectors = 2;
  static constexpr size_t kValuesPerLane = 2;
  static constexpr bool kSignedBytes = false;

  // Left to itself, GCC copies each sum at every step, or lets products wait and spills.
  template <typename IntsOrPairs>
  static void add_products(IntsOrPairs& sums, IntsOrPairs values, IntsOrPairs weights) {
    Ints products;
    asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
        : "+x"(sums), "=&x"(products)
        : "x"(values), "x"(weights));
  }
  static void add_products(Floats& sums, Floats values, Floats weights) {
    asm("vfmadd231ps %2, %1, %0" : "+x"(sums) : "x"(values), "x"(weights));
  }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static Floats clamp(Floats values, Floats min, Floats max) {
    return _mm256_min_ps(max, _mm256_max_ps(min, values));
  }

  class RoundingDown {
   public:
    RoundingDown() { _mm_setcsr((saved_ & ~_MM_ROUND_MASK) | _MM_ROUND_DOWN); }
    RoundingDown(const RoundingDown&) = delete;
    RoundingDown& operator=(const RoundingDown&) = delete;
    ~RoundingDown() { _mm_setcsr(saved_); }

   private:
    unsigned saved_ = _mm_getcsr();
  };

  static Ints scale(Ints sums, Floats high, Floats low, Floats offset) {
    const __m256 x = _mm256_cvtepi32_ps(avx2::as_vector(sums));
    return avx2::as_sums(
        _mm256_cvtps_epi32(_mm256_fmadd_ps(x, high, _mm256_fmadd_ps(x, low, offset))));
  }
  static Ints scale(Ints sums, Floats high, Floats low, Floats offset, Floats negative_offset) {
    return scale(sums, high, low,
                 _mm256_blendv_ps(offset, negative_offset, reinterpret_cast<__m256>(sums)));
  }

  class Encoder {
   public:
    explicit Encoder(ByteClamp clamp)
        : offset_(_mm256_set1_epi16(clamp.offset)),
          range_(_mm256_set1_epi8(static_cast<char>(clamp.range))),
          lowest_(_mm256_set1_epi8(static_cast<char>(clamp.lowest))) {}

    Ints operator()(Ints a, Ints b, Ints c, Ints d) const {
      const __m256i bytes = _mm256_packus_epi16(narrow(a, b), narrow(c, d));
      return avx2::as_sums(
          _mm256_permutevar8x32_epi32(_mm256_add_epi8(_mm256_min_epu8(bytes, range_), lowest_),
                                      _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }

   private:
    __m256i narrow(Ints a, Ints b) const {
      return _mm256_adds_epi16(_mm256_packs_epi32(avx2::as_vector(a), avx2::as_vector(b)), offset_);
    }

    __m256i offset_;
    __m256i range_;
    __m256i lowest_;
  };

  [[gnu::always_inline]] static void store_part(uint8_t* to, Ints bytes, size_t skipped,
                                                size_t count) {
    if (count != 16) return store_odd_part(to, bytes, skipped, count);
    const __m256i all = avx2::as_vector(bytes);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                     skipped == 0 ? _mm256_castsi256_si128(all) : _mm256_extracti128_si256(all, 1));
  }

  [[gnu::noinline]] static void store_odd_part(uint8_t* to, Ints bytes, size_t skipped,
                                               size_t count) {
    copy_pieces<Avx2, 16>(reinterpret_cast<const uint8_t*>(&bytes) + skipped, count, to);
  }

  [[gnu::noinline]] static Ints load_part(const uint8_t* from, size_t count) {
    Ints bytes{};
    copy_pieces<Avx2, 16>(from, count, reinterpret_cast<uint8_t*>(&bytes));
    return bytes;
  }
  static Ints widen(const uint8_t* from, uint8_t flip) {
    return avx2::as_sums(_mm256_cvtepu8_epi32(load_flipped<8>(from, flip)));
  }
  static bool any_at_most(Ints values, uint32_t limit) {
    return _mm256_movemask_ps(reinterpret_cast<__m256>(values - (limit + 1))) != 0;
  }
  static uint32_t largest(Ints values) {
    const __m256i all = avx2::as_vector(values);
    __m128i half = _mm_max_epu32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
    half = _mm_max_epu32(half, _mm_shuffle_epi32(half, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm_cvtsi128_si32(_mm_max_epu32(half, _mm_srli_epi64(half, 32)));
  }

  static Pairs load_words(const uint8_t* from) {
    return reinterpret_cast<Pairs>(_mm256_cvtepi16_epi32(load_flipped<16>(from, 0)));
  }
  static void store_words(uint8_t* to, Pairs lanes) {
    const auto all = reinterpret_cast<__m256i>(lanes);
    _mm_storeu_si128(
        reinterpret_cast<__m128i*>(to),
        _mm_packs_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)));
  }
  static Longs load_longs(const uint8_t* from) {
    return reinterpret_cast<Longs>(_mm256_cvtepi32_epi64(load_flipped<16>(from, 0)));
  }
  static Doubles clamp(Doubles values, Doubles min, Doubles max) {
    return _mm256_min_pd(max, _mm256_max_pd(min, values));
  }
  static Doubles multiply_add_down(Doubles values, Doubles factors, Doubles offsets) {
    return _mm256_fmadd_pd(values, factors, offsets);
  }
  static Pairs truncate(Doubles low, Doubles high) {
    return reinterpret_cast<Pairs>(
        _mm256_set_m128i(_mm256_cvttpd_epi32(high), _mm256_cvttpd_epi32(low)));
  }
  static Pairs multiply_q31(Pairs values, Pairs multipliers) {
    const auto a = reinterpret_cast<__m256i>(values);
    const auto b = reinterpret_cast<__m256i>(multipliers);
    const __m256i even = _mm256_mul_epi32(a, b) + (1 << 30);
    const __m256i odd =
        _mm256_mul_epi32(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(b, 32)) + (1 << 30);
    return reinterpret_cast<Pairs>(
        _mm256_blend_epi32(_mm256_srli_epi64(even, 31), odd + odd, 0xAA));
  }

  /// A shuffle looks up 16 entries, and gives zero for a negative index. So each half of the table
  /// is the exclusive-or of the changes from row to row, up to a byte's own.
  class ByteTable {
   public:
    explicit ByteTable(const uint8_t* table) {
      for (size_t row = 0; row < 16; ++row) {
        const __m128i before =
            row % 8 == 0 ? __m128i{} : load_flipped<16>(table + 16 * row - 16, 0);
        changes_[row] = _mm256_broadcastsi128_si256(load_flipped<16>(table + 16 * row, 0) ^ before);
      }
    }

    Ints operator()(Ints vector) const {
      const __m256i bytes = avx2::as_vector(vector);
      __m256i indices = bytes & _mm256_set1_epi8(0x7F);
      __m256i lower{};
      __m256i upper{};
#pragma GCC unroll 8
      for (size_t row = 0; row < 8; ++row) {
        lower ^= _mm256_shuffle_epi8(changes_[row], indices);
        upper ^= _mm256_shuffle_epi8(changes_[row + 8], indices);
        indices = _mm256_subs_epi8(indices, _mm256_set1_epi8(16));
      }
      return avx2::as_sums(_mm256_blendv_epi8(lower, upper, bytes));
    }

   private:
    __m256i changes_[16];
  };

  template <size_t kSize>
  static __m128i load_flipped(const uint8_t* from, uint8_t flip) {
    const __m128i bytes = kSize == 16  ? _mm_loadu_si128(reinterpret_cast<const __m128i*>(from))
                          : kSize == 8 ? _mm_loadu_si64(from)
                          : kSize == 4 ? _mm_loadu_si32(from)
                                       : _mm_cvtsi32_si128(*from);
    return bytes ^ _mm_set1_epi8(static_cast<char>(flip));
  }

  // Pieces go in order, so the next one mends what a short one writes past its end.
  static void copy_bytes(const StagedRow& row, uint8_t* to) {
    for_each_piece({1, row.count}, [to, local = row]<size_t kSize>(size_t /*row*/, size_t done) {
      avx2::store(to + 2 * done,
                  _mm256_cvtepu8_epi16(load_flipped<kSize>(local.sources[0] + done, local.flip)));
    });
  }

  static void interleave_bytes(const StagedRow& row, uint8_t* to) {
    for_each_piece({1, row.count}, [to, local = row]<size_t kSize>(size_t /*row*/, size_t done) {
      const __m128i upper = load_flipped<kSize>(local.sources[0] + done, local.flip);
      const __m128i lower = load_flipped<kSize>(local.sources[1] + done, local.flip);
      uint8_t* const lanes = to + done * kLaneBytes;
      avx2::store(lanes, _mm256_cvtepu8_epi16(_mm_unpacklo_epi8(upper, lower)));
      avx2::store(lanes + 32, _mm256_cvtepu8_epi16(_mm_unpackhi_epi8(upper, lower)));
    });
  }
};

}  // namespace
}  // namespace npuforge::kernels
