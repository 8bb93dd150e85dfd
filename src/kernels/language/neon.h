// What the sets for 64-bit Arm share: everything but the dot product of a group.
#pragma once

#include <arm_neon.h>

#include "kernels/language/panel_loops.h"

namespace npuforge::kernels {
namespace {

struct NeonVectors {
  using Floats = float32x4_t;
  using Ints = int32x4_t;
  static constexpr size_t kLanes = 4;
  static constexpr size_t kCacheVectors = 4;

  static int8x16_t bytes(Ints lanes) { return vreinterpretq_s8_s32(lanes); }

  static Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  static Floats larger(Floats a, Floats b) { return vmaxq_f32(a, b); }
  static Ints round(Floats values) { return vcvtnq_s32_f32(values); }
  /// `round` makes a NaN zero, which would hide it.
  static Floats nearest_whole(Floats values) { return vrndnq_f32(values); }

  static Floats load_first(const float* from, size_t count, Floats filler) {
    filler[0] = from[0];
    if (count > 1) filler[1] = from[1];
    if (count > 2) filler[2] = from[2];
    return filler;
  }
  static void store_first(Floats values, float* to, size_t count) {
    to[0] = values[0];
    if (count > 1) to[1] = values[1];
    if (count > 2) to[2] = values[2];
  }

  static float sum_of_lanes(Floats values) { return vaddvq_f32(values); }
  static float largest_lane(Floats values) { return vmaxvq_f32(values); }

  static Floats load_halves(const uint8_t* from) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
  }
  static void store_halves(Floats values, uint16_t* to) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(values)));
  }
  static void store_codes(const Ints* codes, int8_t* to) {
    const auto narrow = [codes](size_t i) {
      return vreinterpretq_s8_s16(
          vuzp1q_s16(vreinterpretq_s16_s32(codes[i]), vreinterpretq_s16_s32(codes[i + 1])));
    };
    vst1q_s8(to, vuzp1q_s8(narrow(0), narrow(2)));
    vst1q_s8(to + sizeof(Ints), vuzp1q_s8(narrow(4), narrow(6)));
  }

  /// GCC moves no instruction across this. Left to itself, it starts on all of a group's steps at
  /// once, and spills them.
  static void begin_step() { asm volatile(""); }

  static Ints high_nibbles(Ints codes) {
    return vreinterpretq_s32_u8(vshrq_n_u8(vreinterpretq_u8_s32(codes), 4));
  }

  /// Both factors of a product must be signed. Nibbles are as they stand, and are centred in the
  /// sum; bytes are centred here.
  template <PanelFormat kFormat>
  static int8x16_t signed_codes(Ints codes) {
    return kFormat == PanelFormat::kCentred8 ? bytes(codes) ^ vdupq_n_s8(-128) : bytes(codes);
  }
  template <PanelFormat kFormat>
  static Ints centring(const ActivationGroup& inputs) {
    return vdupq_n_s32(kFormat == PanelFormat::kCentred4 ? inputs.centring4 : 0);
  }
};

}  // namespace
}  // namespace npuforge::kernels
