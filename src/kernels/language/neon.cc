#include "kernels/language/neon.h"

#include "kernels/language/tables.h"

namespace npuforge::kernels {
namespace {

struct Neon : NeonVectors {
  static constexpr size_t kTokens = 4;

  /// With nibbles, half of a row's group stays within 16 bits: 16 * 15 * 127.
  template <PanelFormat kFormat>
  struct Dot {
    /// Four sums for each row: rows 0 and 1, then 2 and 3.
    struct Sums {
      int16x8_t low;
      int16x8_t high;
    };

    static Sums start(const ActivationGroup&) { return {vdupq_n_s16(0), vdupq_n_s16(0)}; }

    static Sums step(Sums dot, Ints codes, Ints inputs) {
      return {vmlal_s8(dot.low, vget_low_s8(bytes(codes)), vget_low_s8(bytes(inputs))),
              vmlal_high_s8(dot.high, bytes(codes), bytes(inputs))};
    }

    static Ints finish(Sums dot, const ActivationGroup& inputs) {
      return vpadalq_s16(centring<kFormat>(inputs), vpaddq_s16(dot.low, dot.high));
    }
  };
};

/// With bytes, only two products stay within 16 bits: 2 * 128 * 127.
template <>
struct Neon::Dot<PanelFormat::kCentred8> {
  /// Each row's first two bytes, then each row's last two. A tile does this once to an operand,
  /// however often it is used.
  static int8x16_t by_pairs(int8x16_t rows) {
    return vqtbl1q_s8(rows, uint8x16_t{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15});
  }

  static Ints start(const ActivationGroup&) { return Ints{}; }

  static Ints step(Ints dot, Ints codes, Ints inputs) {
    const int8x16_t a = by_pairs(signed_codes<PanelFormat::kCentred8>(codes));
    const int8x16_t b = by_pairs(bytes(inputs));
    return vpadalq_s16(dot, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
  }

  static Ints finish(Ints dot, const ActivationGroup&) { return dot; }
};

}  // namespace

constinit const LanguageKernels kNeonLanguageKernels =
    VectorLoops<Neon>::table("neon", PanelLoops<Neon>::multiply);

}  // namespace npuforge::kernels
