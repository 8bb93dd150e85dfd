// Loops along plain arrays whose results are words (int16) without a zero point, one table of them
// per instruction set with vectors. micro_kernels.h explains why this header holds plain data only.
// Nothing needs alignment, and only tables need slack.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npuforge::kernels {

constexpr size_t kMostVectorLanes = 16;

/// Rescales int64 sums, which are first clamped to 48 bits, and clamps the results.
struct SumsToWords {
  /// As numeric::Rounding, with an exact product for the first.
  enum class Rule : uint8_t { kHalfUp, kDouble, kFloat64 };

  Rule rule;
  /// The tables repeat after so many entries, at least kMostVectorLanes, and go on for that many
  /// more.
  size_t period;
  const double* factors;       ///< unless kDouble
  const int32_t* multipliers;  ///< for kDouble, which saturates a sum to 32 bits
  const int32_t* shifts;
  int32_t min;
  int32_t max;
};

/// As ir::Combine, where every rescale rounds twice and nothing leaves 32 bits before the last one.
struct WordCombination {
  enum class Rule : uint8_t { kSum, kDifference, kProduct };
  struct Rescale {
    int32_t multiplier;
    int32_t shift;
  };

  Rule rule;
  int32_t headroom_bits;
  Rescale inputs[2];
  Rescale output;
  int32_t min;
  int32_t max;
};

struct WordKernels {
  /// The first sum takes the tables' `entry`, which is less than their period.
  void (*requantize)(const SumsToWords& rescale, size_t entry, const uint8_t* sums, size_t count,
                     uint8_t* words);
  void (*combine)(const WordCombination& combination, const uint8_t* first, const uint8_t* second,
                  size_t count, uint8_t* words);
};

// Each exists only on its own architecture.
extern const WordKernels kAvx2WordKernels;
extern const WordKernels kAvx512WordKernels;
extern const WordKernels kNeonWordKernels;

}  // namespace npuforge::kernels
