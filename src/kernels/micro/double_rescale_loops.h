// Exact fixed-point rescaling at one instruction a rounding, written once for x86's vector widths.
//
// An integer v is held as the double kOrigin + v. Its last bit is then worth 1, and its low word is
// v itself. With k a factor, one fused multiply-add gives
//   (kOrigin + v) * k + (kOrigin - kOrigin * k) = kOrigin + v * k,
// rounded once, to nearest and ties to even. The limits on k make the second bracket exact.
#pragma once

#include "kernels/micro/float_kernels.h"

namespace npuforge::kernels {

/// `Math` has internal linkage, and these members:
///   Ints, Doubles         vectors of one size, of uint32_t and of double
///   low, high(ints, word) the first or the last two of each four lanes, each under the high `word`
///   low_words(low, high)  their inverse
///   low, high(doubles)    the same choice from an array with a double for each lane
///   widen(bytes)          a lane for each signed byte
///   multiply_add, clamp   of doubles
///   Encoder(columns, offset)  steps 4 and 5 without a table, of four vectors to one of bytes;
///                         its `clamp` is step 5 alone
///   store(to, bytes, count)   for whole rows, up to a vector of them
template <typename Math>
class DoubleRescaleLoops {
  using Ints = typename Math::Ints;
  using Doubles = typename Math::Doubles;

 public:
  static void rescale(const DoubleRescale& job, const int32_t* sums, const uint8_t* addends,
                      size_t rows, uint8_t* bytes) {
    const size_t count = rows * kPanelColumns;
    if (job.table) return look_up(job, sums, count, bytes);
    (addends ? encode<true> : encode<false>)(job, sums, addends, count, bytes);
  }

 private:
  static constexpr size_t kVectorLanes = sizeof(Ints) / sizeof(int32_t);
  static constexpr double kOrigin = 0x1.8p52;
  /// A sum plus 2^31, as the low word under this high word, is the double kSumOrigin + sum.
  static constexpr uint32_t kSumHighWord = 0x43300000;
  static constexpr double kSumOrigin = 0x1p52 + 0x1p31;
  static constexpr uint32_t kSumShift = 0x80000000;

  /// The integers of one vector.
  struct Held {
    Doubles low;
    Doubles high;
  };

  static Ints load(const void* from) {
    Ints ints;
    __builtin_memcpy(&ints, from, sizeof ints);
    return ints;
  }
  static Doubles all(double value) { return value - Doubles{}; }
  static Held held(Ints shifted_sums) {
    return {Math::low(shifted_sums, kSumHighWord), Math::high(shifted_sums, kSumHighWord)};
  }

  /// Takes integers that are held beside `origin` to their rounded products, held beside kOrigin.
  class Factor {
   public:
    Factor(Doubles factor, double origin)
        : factor_(factor), addend_(Math::multiply_add(all(-origin), factor, all(kOrigin))) {}

    Doubles operator()(Doubles value) const { return Math::multiply_add(value, factor_, addend_); }
    Held operator()(Held values) const { return {(*this)(values.low), (*this)(values.high)}; }

   private:
    Doubles factor_;
    Doubles addend_;
  };

  /// Step 1 for one vector of columns.
  class FirstStep {
   public:
    FirstStep(const DoubleRescale::Columns& columns, size_t at)
        : biases_(load(columns.biases + at) + kSumShift),
          low_(Math::low(columns.first + at), kSumOrigin),
          high_(Math::high(columns.first + at), kSumOrigin) {}

    Held operator()(const int32_t* sums) const {
      const Held values = held(load(sums) + biases_);
      return {low_(values.low), high_(values.high)};
    }

   private:
    Ints biases_;
    Factor low_;
    Factor high_;
  };

  /// What the steps share. A row is the vectors `left` and `right`, which may be the same one.
  struct Steps {
    explicit Steps(const DoubleRescale& job)
        : left(*job.columns, 0),
          right(*job.columns, kPanelColumns - kVectorLanes),
          second(all(job.second), kOrigin),
          least(all(kOrigin + job.least)),
          most(all(kOrigin + job.most)) {}

    Held bound(Held values) const {
      return {Math::clamp(values.low, least, most), Math::clamp(values.high, least, most)};
    }

    FirstStep left;
    FirstStep right;
    Factor second;
    Doubles least;
    Doubles most;
  };

  template <bool kAddends>
  static void encode(const DoubleRescale& job, const int32_t* sums, const uint8_t* addends,
                     size_t count, uint8_t* bytes) {
    const Steps steps(job);
    const Factor addend_factor(all(job.addend_factor), kSumOrigin);
    const Ints addend_offset = Ints{} + (static_cast<uint32_t>(job.addend_offset) + kSumShift);
    const typename Math::Encoder encoder(*job.columns, job.offset);
    const auto scaled = [&](const FirstStep& first, size_t at) __attribute__((always_inline)) {
      Held values = first(sums + at);
      if constexpr (kAddends) {
        const Held more = addend_factor(held(Math::widen(addends + at) + addend_offset));
        values = steps.bound(values);
        values = {values.low + (more.low - kOrigin), values.high + (more.high - kOrigin)};
      }
      values = steps.second(values);
      return Math::low_words(values.low, values.high);
    };

    size_t at = 0;
    for (; at + sizeof(Ints) <= count; at += sizeof(Ints)) {
      Math::store(bytes + at,
                  encoder(scaled(steps.left, at), scaled(steps.right, at + kVectorLanes),
                          scaled(steps.left, at + 2 * kVectorLanes),
                          scaled(steps.right, at + 3 * kVectorLanes)),
                  sizeof(Ints));
    }
    for (; at < count; at += kPanelColumns) {
      const Ints left = scaled(steps.left, at);
      const Ints right = scaled(steps.right, at + kPanelColumns - kVectorLanes);
      Math::store(bytes + at, encoder(left, right, left, right), kPanelColumns);
    }
  }

  static void look_up(const DoubleRescale& job, const int32_t* sums, size_t count, uint8_t* bytes) {
    constexpr size_t kBlock = 48 * kPanelColumns;
    const Steps steps(job);
    const typename Math::Encoder encoder(*job.columns, 0);
    const auto first_index = static_cast<uint32_t>(job.least);
    const int8_t* table = job.table;
    alignas(64) uint32_t indices[kBlock];
    alignas(64) int8_t entries[kBlock];
    for (size_t done = 0; done < count; done += kBlock) {
      const size_t size = count - done < kBlock ? count - done : kBlock;
      const auto index = [&](const FirstStep& first, size_t at) __attribute__((always_inline)) {
        const Held values = steps.bound(steps.second(first(sums + done + at)));
        const Ints lanes = Math::low_words(values.low, values.high) - first_index;
        __builtin_memcpy(indices + at, &lanes, sizeof lanes);
      };
      for (size_t at = 0; at < size; at += kPanelColumns) {
        index(steps.left, at);
        if (kVectorLanes < kPanelColumns) index(steps.right, at + kVectorLanes);
      }
      // On Zen, a gather takes longer than a load of an index and of a byte for each lane.
      for (size_t at = 0; at < size; at += kPanelColumns) {
#pragma GCC unroll 16
        for (size_t i = 0; i < kPanelColumns; ++i) entries[at + i] = table[indices[at + i]];
      }
      for (size_t at = 0; at < size; at += sizeof(Ints)) {
        Math::store(bytes + done + at, encoder.clamp(load(entries + at)),
                    size - at < sizeof(Ints) ? size - at : sizeof(Ints));
      }
    }
  }
};

}  // namespace npuforge::kernels
