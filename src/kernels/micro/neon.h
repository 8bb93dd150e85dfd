// Shared by the sources for 64-bit Arm, under the rules of avx2.h.
#pragma once

#include <arm_neon.h>

#include "kernels/micro/fused_kernels.h"
#include "kernels/micro/pieces.h"

namespace npuforge::kernels {
namespace {

/// What vectors.h and the files of loops ask for, with dot products if the source's
/// options allow.
struct Neon {
  using Ints = uint32x4_t;
  using Floats = float32x4_t;
  using Pairs = int32x4_t;
  using Longs = int64x2_t;
  using Doubles = float64x2_t;
  using Bytes = uint8x16_t;
  static constexpr size_t kPanelVectors = 4;
  static constexpr size_t kValuesPerLane = 4;
  static constexpr bool kSignedBytes = true;

  static int32x4_t as_signed(Ints ints) { return vreinterpretq_s32_u32(ints); }
  static uint8x16_t as_bytes(Ints ints) { return vreinterpretq_u8_u32(ints); }

  /// Each half takes one half of every lane. A tile shuffles an operand once for all its uses.
  static int8x16_t halves(int8x16_t lanes) {
    return vqtbl1q_s8(lanes, uint8x16_t{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15});
  }

  static void add_products(Ints& sums, Ints values, Ints weights) {
#ifdef __ARM_FEATURE_DOTPROD
    sums = vreinterpretq_u32_s32(
        vdotq_s32(as_signed(sums), vreinterpretq_s8_u32(values), vreinterpretq_s8_u32(weights)));
#else
    const int8x16_t a = halves(vreinterpretq_s8_u32(values));
    const int8x16_t b = halves(vreinterpretq_s8_u32(weights));
    const int32x4_t half = vpadalq_s16(as_signed(sums), vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    sums = vreinterpretq_u32_s32(vpadalq_s16(half, vmull_high_s8(a, b)));
#endif
  }
  static void add_products(Pairs& sums, Pairs values, Pairs weights) {
    const int16x8_t a = vreinterpretq_s16_s8(halves(vreinterpretq_s8_s32(values)));
    const int16x8_t b = vreinterpretq_s16_s8(halves(vreinterpretq_s8_s32(weights)));
    sums = vmlal_high_s16(vmlal_s16(sums, vget_low_s16(a), vget_low_s16(b)), a, b);
  }
  static void add_products(Floats& sums, Floats values, Floats weights) {
    sums = vfmaq_f32(sums, values, weights);
  }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  static Floats clamp(Floats values, Floats min, Floats max) {
    return vminq_f32(vmaxq_f32(values, min), max);
  }

  class RoundingDown {
   public:
    RoundingDown() {
      constexpr int kModeBit = 22;
      asm volatile("mrs %0, fpcr" : "=r"(saved_));
      set((saved_ & ~(uint64_t{3} << kModeBit)) | uint64_t{2} << kModeBit);
    }
    RoundingDown(const RoundingDown&) = delete;
    RoundingDown& operator=(const RoundingDown&) = delete;
    ~RoundingDown() { set(saved_); }

   private:
    static void set(uint64_t control) { asm volatile("msr fpcr, %0" : : "r"(control) : "memory"); }

    uint64_t saved_ = 0;
  };

  static Ints scale(Ints sums, Floats high, Floats low, Floats offset) {
    const Floats x = vcvtq_f32_s32(as_signed(sums));
    return vreinterpretq_u32_s32(vcvtmq_s32_f32(vfmaq_f32(vfmaq_f32(offset, x, low), x, high)));
  }
  static Ints scale(Ints sums, Floats high, Floats low, Floats offset, Floats negative_offset) {
    return scale(sums, high, low, vbslq_f32(vcltzq_s32(as_signed(sums)), negative_offset, offset));
  }

  class Encoder {
   public:
    explicit Encoder(ByteClamp clamp)
        : offset_(vdupq_n_s16(clamp.offset)),
          range_(vdupq_n_u8(clamp.range)),
          lowest_(vdupq_n_u8(clamp.lowest)) {}

    Ints operator()(Ints a, Ints b, Ints c, Ints d) const {
      const uint8x16_t bytes = vqmovun_high_s16(vqmovun_s16(narrow(a, b)), narrow(c, d));
      return vreinterpretq_u32_u8(vaddq_u8(vminq_u8(bytes, range_), lowest_));
    }

   private:
    int16x8_t narrow(Ints a, Ints b) const {
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(as_signed(a)), as_signed(b)), offset_);
    }

    int16x8_t offset_;
    uint8x16_t range_;
    uint8x16_t lowest_;
  };

  [[gnu::always_inline]] static void store_part(uint8_t* to, Ints bytes, size_t skipped,
                                                size_t count) {
    if (count != 8) return store_odd_part(to, bytes, skipped, count);
    vst1_u8(to, skipped == 0 ? vget_low_u8(as_bytes(bytes)) : vget_high_u8(as_bytes(bytes)));
  }
  [[gnu::noinline]] static void store_odd_part(uint8_t* to, Ints bytes, size_t skipped,
                                               size_t count) {
    copy_pieces<Neon, 8>(reinterpret_cast<const uint8_t*>(&bytes) + skipped, count, to);
  }
  [[gnu::noinline]] static Ints load_part(const uint8_t* from, size_t count) {
    Ints bytes{};
    copy_pieces<Neon, 8>(from, count, reinterpret_cast<uint8_t*>(&bytes));
    return bytes;
  }

  template <size_t kSize>
  static uint8x16_t load_flipped(const uint8_t* from, uint8_t flip) {
    uint8x16_t bytes{};
    __builtin_memcpy(&bytes, from, kSize);
    return bytes ^ flip;
  }
  static Ints widen(const uint8_t* from, uint8_t flip) {
    return vmovl_u16(vget_low_u16(vmovl_u8(vget_low_u8(load_flipped<4>(from, flip)))));
  }
  static bool any_at_most(Ints values, uint32_t limit) { return vminvq_u32(values) <= limit; }
  static uint32_t largest(Ints values) { return vmaxvq_u32(values); }

  static Pairs load_words(const uint8_t* from) {
    return vmovl_s16(vreinterpret_s16_u8(vld1_u8(from)));
  }
  static void store_words(uint8_t* to, Pairs lanes) {
    vst1_u8(to, vreinterpret_u8_s16(vmovn_s32(lanes)));
  }
  static Longs load_longs(const uint8_t* from) {
    return vmovl_s32(vreinterpret_s32_u8(vld1_u8(from)));
  }
  static Doubles clamp(Doubles values, Doubles min, Doubles max) {
    return vminq_f64(vmaxq_f64(values, min), max);
  }
  static Doubles multiply_add_down(Doubles values, Doubles factors, Doubles offsets) {
    return vfmaq_f64(offsets, values, factors);
  }
  static Pairs truncate(Doubles low, Doubles high) {
    return vmovn_high_s64(vmovn_s64(vcvtq_s64_f64(low)), vcvtq_s64_f64(high));
  }
  static Pairs multiply_q31(Pairs values, Pairs multipliers) {
    return vqrdmulhq_s32(values, multipliers);
  }

  class ByteTable {
   public:
    explicit ByteTable(const uint8_t* table) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) quarters_[i] = vld1q_u8_x4(table + 64 * i);
    }

    Ints operator()(Ints vector) const {
      const uint8x16_t bytes = as_bytes(vector);
      uint8x16_t results = vqtbl4q_u8(quarters_[0], bytes);
      results = vqtbx4q_u8(results, quarters_[1], bytes ^ 0x40);
      results = vqtbx4q_u8(results, quarters_[2], bytes ^ 0x80);
      return vreinterpretq_u32_u8(vqtbx4q_u8(results, quarters_[3], bytes ^ 0xC0));
    }

   private:
    uint8x16x4_t quarters_[4];
  };

  // Pieces go in order, so the next one mends what a short one writes past its end.
  static void copy_bytes(const StagedRow& row, uint8_t* to) {
    for_each_piece({1, row.count}, [to, local = row]<size_t kSize>(size_t /*row*/, size_t done) {
      vst1q_u8(to + done, load_flipped<kSize>(local.sources[0] + done, local.flip));
    });
  }

  static void interleave_bytes(const StagedRow& row, uint8_t* to) {
    for_each_piece({1, row.count}, [to, local = row]<size_t kSize>(size_t /*row*/, size_t done) {
      const auto load = [&](size_t i) {
        return load_flipped<kSize>(local.sources[i] + done, local.flip);
      };
      const uint8x16x4_t lanes{load(0), load(1), load(2), load(3)};
      vst4q_u8(to + done * kLaneBytes, lanes);
    });
  }
};

}  // namespace
}  // namespace npuforge::kernels
