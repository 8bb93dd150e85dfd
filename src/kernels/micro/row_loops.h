// The loops of row_kernels.h, written once. `Isa` is that of vectors.h.
#pragma once

#include "kernels/micro/float_math.h"
#include "kernels/micro/row_kernels.h"

namespace npuforge::kernels {

template <typename Isa>
class RowLoopsOf {
  using V = VectorsOf<Isa>;
  using Math = FloatMathOf<Isa>;
  using Floats = typename Isa::Floats;
  using Whole = typename V::Whole;
  using Part = typename V::Part;
  static constexpr size_t kVectorLanes = V::kVectorLanes;

  static constexpr auto kSum = [](Floats a, Floats b) { return a + b; };
  static constexpr auto kLarger = [](Floats a, Floats b) { return b > a ? b : a; };

  [[gnu::always_inline]] static Floats values_of(FloatOperand operand, size_t row, auto at) {
    const uint8_t* const data = operand.data + row * operand.stride;
    return operand.one_per_row ? V::all_at(data) : at.floats(data);
  }

  template <typename Function>
  [[gnu::noinline, gnu::flatten]] static void map_with(const FloatLines& shared,
                                                       Function function) {
    const FloatLines lines = shared;  // byte stores may alias anything that is not local
    const size_t bytes = lines.extent.columns * kLaneBytes;
    for (size_t row = 0; row < lines.extent.rows; ++row) {
      V::for_each_vector(bytes, [&](auto at) {
        Floats result = values_of(lines.operands[0], row, at);
        if constexpr (requires { function(result); }) {
          result = function(result);
        } else {
          result = function(result, values_of(lines.operands[1], row, at));
        }
        at.store(lines.output + row * bytes, result);
      });
    }
  }

  static void map(const FloatLines& lines) {
    // clang-format off
    switch (lines.function) {
      using enum FloatLines::Function;
      case kAdd: return map_with(lines, kSum);
      case kSubtract: return map_with(lines, [](Floats a, Floats b) { return a - b; });
      case kMultiply: return map_with(lines, [](Floats a, Floats b) { return a * b; });
      case kDivide: return map_with(lines, [](Floats a, Floats b) { return a / b; });
      case kLeakyRelu: return map_with(lines, [](Floats a, Floats b) { return a < 0 ? a * b : a; });
      case kHardSwish: return map_with(lines, [](Floats a) { return Math::hard_swish(a); });
      case kLogistic: return map_with(lines, [](Floats a) { return Math::logistic(a); });
      case kSwish: return map_with(lines, [](Floats a) { return Math::swish(a); });
      case kGelu: return map_with(lines, [](Floats a) { return Math::gelu(a); });
      case kGeluByTanh: return map_with(lines, [](Floats a) { return Math::gelu_by_tanh(a); });
      case kErf: return map_with(lines, [](Floats a) { return Math::erf(a); });
      case kTanh: return map_with(lines, [](Floats a) { return Math::tanh(a); });
      case kClamp:
        return map_with(lines, [min = V::all(lines.min), max = V::all(lines.max)](Floats a) {
          return Isa::clamp(a, min, max);
        });
    }
    // clang-format on
  }

  /// The sum of `term(at)` over a row, in each lane. Stretches are summed apart, which keeps the
  /// error of a long row small and lets their additions overlap.
  [[gnu::always_inline]] static Floats sum_of(size_t bytes, const auto& term) {
    constexpr size_t kStretch = 4 * V::kVectorBytes;
    Floats total{};
    size_t done = 0;
    for (; done + kStretch <= bytes; done += kStretch) {
      const auto vector = [&](size_t i) { return term(Whole{done + i * V::kVectorBytes}); };
      total += (vector(0) + vector(1)) + (vector(2) + vector(3));
    }
    for (; done + V::kVectorBytes <= bytes; done += V::kVectorBytes) total += term(Whole{done});
    if (const Part last{done, bytes - done}; done != bytes) total += last.filled(term(last), 0);
    return V::across(total, kSum);
  }

  [[gnu::flatten]] static void softmax(const SoftmaxRows& shared) {
    constexpr float kLowest = -__builtin_inff();
    const SoftmaxRows rows = shared;
    const size_t bytes = rows.extent.columns * kLaneBytes;
    for (size_t row = 0; row < rows.extent.rows; ++row) {
      const uint8_t* const input = rows.input.data + row * rows.input.stride;
      uint8_t* const output = rows.output + row * rows.input.stride;
      const auto logits = [&](auto at) {
        const Floats scaled = at.floats(input) * rows.scale;
        return rows.mask.data ? scaled + values_of(rows.mask, row, at) : scaled;
      };
      Floats largest = V::all(kLowest);
      V::for_each_vector(
          bytes, [&](auto at) { largest = kLarger(largest, at.filled(logits(at), kLowest)); });
      largest = V::across(largest, kLarger);
      const Floats sum = sum_of(bytes, [&](auto at) {
        const Floats exponent = logits(at) - largest;
        const Floats weight =
            exponent < Math::kLeastExponent ? Floats{} : Math::exponential(exponent);
        at.store(output, weight);
        return weight;
      });
      if (rows.ignore_nan && sum[0] != sum[0]) {
        __builtin_memset(output, 0, bytes);
        continue;
      }
      const Floats factor = 1 / sum;
      V::for_each_vector(bytes, [&](auto at) { at.store(output, at.floats(output) * factor); });
    }
  }

  [[gnu::flatten]] static void normalize(const NormalizedRows& shared) {
    const NormalizedRows rows = shared;
    const size_t bytes = rows.extent.columns * kLaneBytes;
    const auto count = static_cast<float>(rows.extent.columns);
    for (size_t row = 0; row < rows.extent.rows; ++row) {
      const uint8_t* const input = rows.input + row * bytes;
      Floats mean{};
      if (rows.centered) mean = sum_of(bytes, [&](auto at) { return at.floats(input); }) / count;
      const Floats squares = sum_of(bytes, [&](auto at) {
        const Floats distance = at.floats(input) - mean;
        return distance * distance;
      });
      const float factor = 1 / __builtin_sqrtf(squares[0] / count + rows.epsilon);
      V::for_each_vector(bytes, [&](auto at) {
        at.store(rows.output + row * bytes,
                 Isa::multiply_add((at.floats(input) - mean) * factor, at.floats(rows.gains),
                                   at.floats(rows.biases)));
      });
    }
  }

  [[gnu::flatten]] static void average(const uint8_t* values, size_t count, uint8_t* output) {
    const float mean = sum_of(count * kLaneBytes, [&](auto at) { return at.floats(values); })[0] /
                       static_cast<float>(count);
    __builtin_memcpy(output, &mean, sizeof mean);
  }

  /// `along` is the place in each of `extent.rows` rows, and `down` that in the output's.
  [[gnu::always_inline]] static void transpose_piece(ByteRows input, Extent extent, auto along,
                                                     auto down, uint8_t* output, size_t stride) {
    Floats square[kVectorLanes];
#pragma GCC unroll 16
    for (size_t i = 0; i < kVectorLanes; ++i)
      square[i] = i < extent.rows ? along.floats(input.data + i * input.stride) : Floats{};
    V::transpose_square(square);
#pragma GCC unroll 16
    for (size_t i = 0; i < kVectorLanes; ++i) {
      if (i < extent.columns) down.store(output + i * stride, square[i]);
    }
  }

  static size_t lanes_of(Whole /*at*/) { return kVectorLanes; }
  static size_t lanes_of(Part at) { return at.bytes / kLaneBytes; }

  [[gnu::flatten]] static void transpose(ByteRows input, Extent extent, uint8_t* output,
                                         size_t stride) {
    // Short rows that follow each other are stored as whole vectors: the next mends the excess.
    if (extent.rows < kVectorLanes && stride == extent.rows * kLaneBytes) {
      for (; extent.columns >= 2 * kVectorLanes; extent.columns -= kVectorLanes) {
        transpose_piece(input, {extent.rows, kVectorLanes}, Whole{0}, Whole{0}, output, stride);
        input.data += V::kVectorBytes;
        output += kVectorLanes * stride;
      }
    }
    V::for_each_vector(extent.rows * kLaneBytes, [&](auto down) {
      const ByteRows rows{input.data + down.offset / kLaneBytes * input.stride, input.stride};
      V::for_each_vector(extent.columns * kLaneBytes, [&](auto along) {
        transpose_piece(rows, {lanes_of(down), lanes_of(along)}, along, down,
                        output + along.offset / kLaneBytes * stride, stride);
      });
    });
  }

 public:
  static constexpr RowKernels kTable{map, softmax, normalize, average, transpose};
};

}  // namespace npuforge::kernels
