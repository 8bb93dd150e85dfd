// The loops of word_kernels.h, written once. `Isa` is that of fused_loops.h, and also gives
//   Doubles, clamp     a vector of them
//   multiply_add_down  with one rounding, which under RoundingDown is downward
//   truncate           two vectors of doubles to one of lanes, which they fit
//   multiply_q31       as numeric's, for multipliers that are not negative
//   store_words        one for each lane, which fits it
#pragma once

#include "kernels/micro/word_kernels.h"

namespace npuforge::kernels {

template <typename Isa>
class WordLoopsOf {
  using Ints = typename Isa::Ints;
  using Signed = typename Isa::Pairs;
  using Longs = typename Isa::Longs;
  using Doubles = typename Isa::Doubles;
  static constexpr size_t kVectorLanes = sizeof(Ints) / sizeof(int32_t);
  static_assert(kVectorLanes <= kMostVectorLanes);

  template <typename T>
  [[gnu::always_inline]] static T load(const void* from) {
    T value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
  }
  static Doubles all(double value) { return value - Doubles{}; }

  template <typename Vector>
  [[gnu::always_inline]] static Vector clamp(Vector values, Vector min, Vector max) {
    values = values < min ? min : values;
    return values > max ? max : values;
  }

  /// Writes a word for each lane of `compute(first, second)`, whose operands have elements of
  /// `kBytes`. The last few go through copies, so that nothing past an array is touched.
  template <size_t kBytes>
  [[gnu::always_inline]] static void map(const uint8_t* first, const uint8_t* second, size_t count,
                                         uint8_t* words, auto compute) {
    for (; count >= kVectorLanes; count -= kVectorLanes) {
      Isa::store_words(words, compute(first, second));
      first += kVectorLanes * kBytes;
      second += kVectorLanes * kBytes;
      words += kVectorLanes * sizeof(int16_t);
    }
    if (count == 0) return;
    uint8_t rest[2][kVectorLanes * kBytes] = {};
    __builtin_memcpy(rest[0], first, count * kBytes);
    __builtin_memcpy(rest[1], second, count * kBytes);
    Isa::store_words(rest[0], compute(rest[0], rest[1]));
    __builtin_memcpy(words, rest[0], count * sizeof(int16_t));
  }

  /// numeric::Rounding::kDouble, lane by lane.
  class TwoRoundings {
   public:
    [[gnu::always_inline]] TwoRoundings(Signed multipliers, Signed shifts)
        : multipliers_(multipliers),
          left_(reinterpret_cast<Ints>(shifts < 31 ? 31 - shifts : Signed{})),
          right_(shifts > 31 ? shifts - 31 : Signed{}),
          mask_(reinterpret_cast<Signed>(((1 - Ints{}) << reinterpret_cast<Ints>(right_)) - 1)) {}
    [[gnu::always_inline]] explicit TwoRoundings(WordCombination::Rescale rescale)
        : TwoRoundings(rescale.multiplier - Signed{}, rescale.shift - Signed{}) {}

    [[gnu::always_inline]] Signed operator()(Signed values) const {
      const Signed product = Isa::multiply_q31(
          reinterpret_cast<Signed>(reinterpret_cast<Ints>(values) << left_), multipliers_);
      const Signed largest_rounded_down = (mask_ >> 1) - (product >> 31);
      return (product >> right_) - ((largest_rounded_down - (product & mask_)) >> 31);
    }

   private:
    Signed multipliers_;
    Ints left_;
    Signed right_;
    Signed mask_;  ///< of the bits that `right_` drops
  };

  /// Only some sets can convert int64. Added to the bits of 1.5 * 2^52, it is a double's low
  /// digits.
  [[gnu::always_inline]] static Doubles load_sums(const uint8_t* from) {
    constexpr int64_t kLimit = int64_t{1} << 47;
    const Doubles bias = all(0x1.8p52);
    const Longs sums = clamp(load<Longs>(from), -kLimit - Longs{}, kLimit - 1 - Longs{});
    return reinterpret_cast<Doubles>(sums + reinterpret_cast<Longs>(bias)) - bias;
  }

  static void requantize(const SumsToWords& shared, size_t entry, const uint8_t* sums, size_t count,
                         uint8_t* words) {
    const SumsToWords rescale = shared;  // byte stores may alias anything that is not local
    // `scale(sums, entry)` takes half of the lanes, and `finish(lanes)` all of them.
    const auto run = [&](auto scale, auto finish) __attribute__((always_inline)) {
      const auto compute = [&](const uint8_t* from, const uint8_t*) __attribute__((always_inline)) {
        const Signed results =
            finish(Isa::truncate(scale(load_sums(from), entry),
                                 scale(load_sums(from + sizeof(Longs)), entry + kVectorLanes / 2)));
        entry += kVectorLanes;
        if (entry >= rescale.period) entry -= rescale.period;
        return results;
      };
      map<sizeof(int64_t)>(sums, sums, count, words, compute);
    };
    const Doubles min = all(rescale.min);
    const Doubles max = all(rescale.max);
    switch (rescale.rule) {
      case SumsToWords::Rule::kHalfUp: {
        // Rounding down never passes an integer, so the floor is that of the exact value. Counted
        // from `min`, the floor is a truncation.
        [[maybe_unused]] const typename Isa::RoundingDown rounding;
        return run(
            [&](Doubles values, size_t at) {
              const auto factors = load<Doubles>(rescale.factors + at);
              return Isa::clamp(Isa::multiply_add_down(values, factors, 0.5 - min), all(0),
                                max - min);
            },
            [&](Signed lanes) { return lanes + rescale.min; });
      }
      case SumsToWords::Rule::kDouble:
        return run([](Doubles values,
                      size_t) { return Isa::clamp(values, all(INT32_MIN), all(INT32_MAX)); },
                   [&](Signed lanes) {
                     const TwoRoundings apply(load<Signed>(rescale.multipliers + entry),
                                              load<Signed>(rescale.shifts + entry));
                     return clamp(apply(lanes), rescale.min - Signed{}, rescale.max - Signed{});
                   });
      case SumsToWords::Rule::kFloat64:
        return run(
            [&](Doubles values, size_t at) {
              constexpr double kUnderHalf = 0x1.FFFFFFFFFFFFFp-2;  // see numeric::Rescale::apply
              const Doubles product =
                  Isa::clamp(values * load<Doubles>(rescale.factors + at), min, max);
              return product + (product < 0 ? all(-kUnderHalf) : all(kUnderHalf));
            },
            [](Signed lanes) { return lanes; });
    }
  }

  static void combine(const WordCombination& combination, const uint8_t* first,
                      const uint8_t* second, size_t count, uint8_t* words) {
    const WordCombination::Rule rule = combination.rule;
    const Signed headroom = combination.headroom_bits - Signed{};
    const TwoRoundings first_term(combination.inputs[0]);
    const TwoRoundings second_term(combination.inputs[1]);
    const TwoRoundings output(combination.output);
    const Signed min = combination.min - Signed{};
    const Signed max = combination.max - Signed{};
    const auto compute = [&](const uint8_t* left, const uint8_t* right)
        __attribute__((always_inline)) {
      Signed a = Isa::load_words(left);
      Signed b = Isa::load_words(right);
      if (rule == WordCombination::Rule::kProduct) return clamp(output(a * b), min, max);
      a = first_term(a << headroom);
      b = second_term(b << headroom);
      return clamp(output(rule == WordCombination::Rule::kSum ? a + b : a - b), min, max);
    };
    map<sizeof(int16_t)>(first, second, count, words, compute);
  }

 public:
  static constexpr WordKernels kTable{requantize, combine};
};

}  // namespace npuforge::kernels
