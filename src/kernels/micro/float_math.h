// Functions of vectors of floats. The polynomials are minimax fits; NaN passes through all.
#pragma once

#include "kernels/micro/vectors.h"

namespace npuforge::kernels {

template <typename Isa>
class FloatMathOf {
  using V = VectorsOf<Isa>;
  using Floats = typename Isa::Floats;

 public:
  /// Below this, an exponential is that of this.
  static constexpr float kLeastExponent = -80;

  /// e^x is 2^n * e^r with |r| <= ln(2) / 2, where eight terms of the series suffice.
  [[gnu::always_inline]] static Floats exponential(Floats x) {
    constexpr float kLn2High = 0x1.62E4p-1F;
    constexpr float kLn2Low = 0x1.7F7D1Cp-20F;
    x = Isa::clamp(x, V::all(kLeastExponent), V::all(89));
    const Floats rounded = Isa::multiply_add(x, V::all(1 / kLn2High), V::all(kRounder + 126));
    const Floats n = rounded - (kRounder + 126);
    const Floats r =
        Isa::multiply_add(n, V::all(-kLn2Low), Isa::multiply_add(n, V::all(-kLn2High), x));
    // Twice the series and half the power, since 2^128 is no float.
    return polynomial(r, 2.F / 5040, 2.F / 720, 2.F / 120, 2.F / 24, 2.F / 6, 1.F, 2.F, 2.F) *
           V::as_floats(V::as_ints(rounded) << 23);
  }

  [[gnu::always_inline]] static Floats logistic(Floats x) { return 1 / (1 + exponential(-x)); }
  [[gnu::always_inline]] static Floats swish(Floats x) { return x / (1 + exponential(-x)); }
  [[gnu::always_inline]] static Floats hard_swish(Floats x) {
    return x * (Isa::clamp(x + 3, V::all(0), V::all(6)) * (1.F / 6));
  }

  [[gnu::always_inline]] static Floats gelu(Floats x) {
    const Floats tail = normal_tail(magnitude(x));
    return x * (x < 0 ? tail : 1 - tail);
  }

  [[gnu::always_inline]] static Floats gelu_by_tanh(Floats x) {
    constexpr float kFactor = -1.59576912F;  // -2 sqrt(2 / pi)
    return x / (1 + exponential(x * polynomial(x * x, kFactor * 0.044715F, kFactor)));
  }

  [[gnu::always_inline]] static Floats erf(Floats x) {
    const Floats a = magnitude(x);
    const Floats near = polynomial(a * a, 7.88910766e-05F, -0.000802083756F, 0.00518953474F,
                                   -0.0268544443F, 0.112836003F, -0.37612626F, 0.128379166F);
    return with_sign(a < 1 ? Isa::multiply_add(a, near, a) : 1 - 2 * normal_tail(a * 1.41421356F),
                     x);
  }

  [[gnu::always_inline]] static Floats tanh(Floats x) {
    const Floats a = magnitude(x);
    const Floats square = a * a;
    const Floats near = square * polynomial(square, 0.00159303006F, -0.00742519973F, 0.0213139988F,
                                            -0.0538558513F, 0.133322701F, -0.333332986F);
    return with_sign(a < 0.8F ? Isa::multiply_add(a, near, a) : 1 - 2 / (exponential(a + a) + 1),
                     x);
  }

 private:
  /// Adding it leaves an integer in the low bits.
  static constexpr float kRounder = 0x1.8p23F;
  static constexpr uint32_t kSign = 1U << 31;

  static Floats magnitude(Floats x) { return V::as_floats(V::as_ints(x) & ~kSign); }
  static Floats with_sign(Floats positive, Floats like) {
    return V::as_floats(V::as_ints(positive) | (V::as_ints(like) & kSign));
  }

  /// The highest power comes first.
  [[gnu::always_inline]] static Floats polynomial(Floats x, float first, auto... terms) {
    Floats sum = V::all(first);
    ((sum = Isa::multiply_add(sum, x, V::all(terms))), ...);
    return sum;
  }

  /// The chance that a normal variable exceeds `a`, as 2 to the power of a polynomial. From 6 on
  /// it is under 2^-29, and counts as zero.
  [[gnu::always_inline]] static Floats normal_tail(Floats a) {
    const Floats power =
        polynomial(a, -1.44272201e-06F, 2.33937008e-05F, -0.000113943817F, -0.000301236141F,
                   0.00726291724F, -0.0526225418F, -0.459170491F, -1.15110934F, -0.99999994F);
    const Floats rounded = power + (kRounder + 127);
    const Floats tail = polynomial(power - (rounded - (kRounder + 127)), 0.00132647436F,
                                   0.00967151299F, 0.0555073358F, 0.240222424F, 0.693147004F, 1.F) *
                        V::as_floats(V::as_ints(rounded) << 23);
    return a >= 6 ? Floats{} : tail;
  }
};

}  // namespace npuforge::kernels
