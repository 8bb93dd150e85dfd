#include "llm/npu/narrowing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "kernels/tiled_convolution.h"

namespace npuforge::llm {
namespace {

constexpr size_t kBlock = 64;
constexpr int kExponentBias = 127;

/// Calls `body(values, first, count)` with kBlock values each time, the last ones zeros. Loops of a
/// fixed length become vector code.
template <typename Body>
void for_blocks(std::span<const float> row, const Body& body) {
  size_t first = 0;
  for (; first + kBlock <= row.size(); first += kBlock) body(&row[first], first, kBlock);
  if (first == row.size()) return;
  std::array<float, kBlock> rest{};
  std::ranges::copy(row.subspan(first), rest.begin());
  body(rest.data(), first, row.size() - first);
}

/// Of the largest magnitude; -127 if that is 0 or subnormal, and 128 if it is not finite.
int largest_exponent(std::span<const float> row) {
  constexpr int32_t kExponentBits = 0x7F800000;
  constexpr int kFractionBits = 23;
  int32_t largest = 0;
  for_blocks(row, [&](const float* values, size_t, size_t) {
    int32_t own = largest;
    for (size_t i = 0; i < kBlock; ++i) {
      const int32_t bits = std::bit_cast<int32_t>(values[i]) & kExponentBits;
      own = bits > own ? bits : own;
    }
    largest = own;
  });
  return (largest >> kFractionBits) - kExponentBias;
}

}  // namespace

float narrow_row(std::span<const float> row, Float16* halves) {
  static const kernels::FloatKernels& floats =
      kernels::float_kernels(kernels::default_instruction_set());
  constexpr int kTopExponent = 9;
  const int shift = std::max(largest_exponent(row) - kTopExponent, 1 - kExponentBias);
  const float factor = std::ldexp(1.F, -shift);
  for_blocks(row, [&](const float* values, size_t first, size_t count) {
    std::array<float, kBlock> scaled;
    std::array<uint8_t, kBlock * sizeof(Float16)> narrowed;
    for (size_t i = 0; i < kBlock; ++i) scaled[i] = values[i] * factor;
    floats.narrow_to_halves(scaled.data(), kernels::kLanes, kBlock / kernels::kLanes,
                            narrowed.data());
    std::memcpy(reinterpret_cast<uint8_t*>(halves + first), narrowed.data(),
                count * sizeof(Float16));
  });
  return std::ldexp(1.F, shift);
}

}  // namespace npuforge::llm
