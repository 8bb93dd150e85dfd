// The loops over floats, written once for vectors of any width.
//
// `Isa` has the vector types Floats and Ints, of kLanes lanes, and the few operations that C++'s
// operators cannot spell. It is local to the source that is compiled for its instructions, so no
// function made from these templates can stand in for one of another source. It may also have
// its own `larger` and `nearest_whole`.
#pragma once

#include <cstring>

#include "kernels/language/language_kernels.h"

namespace npuforge::kernels {

template <typename Isa>
struct VectorLoops {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  static constexpr size_t kLanes = Isa::kLanes;

  static Floats all(float value) { return value - Floats{}; }
  static Floats larger(Floats a, Floats b) {
    if constexpr (requires { Isa::larger(a, b); }) return Isa::larger(a, b);
    return a > b ? a : b;
  }

  /// A NaN stays one, or becomes the lowest integer.
  static Floats nearest_whole(Floats values) {
    if constexpr (requires { Isa::nearest_whole(values); }) return Isa::nearest_whole(values);
    return __builtin_convertvector(Isa::round(values), Floats);
  }

  /// Lanes beyond `count` get `filler`.
  [[gnu::always_inline]] static Floats load(const float* from, size_t count = kLanes,
                                            float filler = 0) {
    if (count < kLanes) return Isa::load_first(from, count, all(filler));
    Floats values;
    std::memcpy(&values, from, sizeof values);
    return values;
  }

  [[gnu::always_inline]] static void store(Floats values, float* to, size_t count = kLanes) {
    if (count < kLanes) return Isa::store_first(values, to, count);
    std::memcpy(to, &values, sizeof values);
  }

  /// Calls `body(first, lanes)` for each whole vector of `count` values, and for what is left.
  template <typename Body>
  [[gnu::always_inline]] static void for_vectors(size_t count, const Body& body) {
    size_t first = 0;
    for (; first + kLanes <= count; first += kLanes) body(first, kLanes);
    if (first < count) body(first, count - first);
  }

  /// e^x = 2^n e^r, with n the integer nearest to x / ln 2 and e^r by Taylor's series. Results stay
  /// between 1e-26 and 1e26, so that what is computed from them is rarely a slow subnormal.
  [[gnu::always_inline]] static Floats exp(Floats x) {
    constexpr float kLimit = 60;
    constexpr float kLn2High = 0.693359375F;  // Few bits, so that n times it is exact.
    constexpr float kLn2Low = -2.12194440e-4F;
    x = -larger(all(-kLimit), -larger(all(-kLimit), x));
    const Ints n = Isa::round(x * 1.44269504F);
    const Floats whole = __builtin_convertvector(n, Floats);
    const Floats r = Isa::fma(whole, all(-kLn2Low), Isa::fma(whole, all(-kLn2High), x));
    Floats series = all(1.F / 720);
    constexpr float kTerms[] = {1.F / 120, 1.F / 24, 1.F / 6, 1.F / 2, 1, 1};
#pragma GCC unroll 6
    for (const float term : kTerms) series = Isa::fma(series, r, all(term));
    return series * reinterpret_cast<Floats>((n + 127) << 23);
  }

  static void quantize(const float* values, size_t groups, ActivationGroup* quantized) {
    constexpr size_t kVectors = kGroupInputs / kLanes;
    for (size_t index = 0; index < groups; ++index, values += kGroupInputs) {
      Floats magnitudes = all(kLeastActivationRange);
#pragma GCC unroll 8
      for (size_t i = 0; i < kVectors; ++i) {
        const Floats vector = load(values + i * kLanes);
        magnitudes = larger(larger(vector, -vector), magnitudes);
      }
      const float largest = Isa::largest_lane(magnitudes);
      Ints codes[kVectors];
      Floats sums{};
#pragma GCC unroll 8
      for (size_t i = 0; i < kVectors; ++i) {
        const Floats scaled = load(values + i * kLanes) * (127 / largest);
        codes[i] = Isa::round(scaled);
        sums += nearest_whole(scaled);
      }
      // Only a NaN among the scaled values makes a total that fails the comparison.
      const float total = Isa::sum_of_lanes(sums);
      const bool numbers = total >= -127.F * kGroupInputs;
      const float sum = numbers ? total : 0;
      ActivationGroup& group = quantized[index];
      Isa::store_codes(codes, group.codes);
      group.scale = numbers ? largest / 127 : __builtin_nanf("");
      group.sum = group.scale * sum;
      group.centring4 = static_cast<int32_t>(-8 * sum);
      group.centring8 = static_cast<int32_t>(-128 * sum);
    }
  }

  static void rms_norm(const float* values, const float* gains, size_t count, float epsilon,
                       float* output) {
    Floats squares{};
    for_vectors(count, [&](size_t i, size_t lanes) {
      const Floats vector = load(values + i, lanes);
      squares = Isa::fma(vector, vector, squares);
    });
    const float mean = Isa::sum_of_lanes(squares) / static_cast<float>(count);
    const float factor = 1 / __builtin_sqrtf(mean + epsilon);
    for_vectors(count, [&](size_t i, size_t lanes) {
      store(load(values + i, lanes) * factor * load(gains + i, lanes), output + i, lanes);
    });
  }

  static void add(const float* addends, size_t count, float* sums) {
    for_vectors(count, [&](size_t i, size_t lanes) {
      store(load(sums + i, lanes) + load(addends + i, lanes), sums + i, lanes);
    });
  }

  static void rotate(const float* cosines, const float* sines, size_t pairs, float* values) {
    for_vectors(pairs, [&](size_t i, size_t lanes) {
      const Floats first = load(values + i, lanes);
      const Floats second = load(values + pairs + i, lanes);
      const Floats cosine = load(cosines + i, lanes);
      const Floats sine = load(sines + i, lanes);
      store(first * cosine - second * sine, values + i, lanes);
      store(second * cosine + first * sine, values + pairs + i, lanes);
    });
  }

  /// Both activations are x * sigmoid(y): (1 + tanh z) / 2 is sigmoid(2 z).
  template <bool kGelu>
  static void gate(const float* gates, const float* values, size_t count, float* output) {
    constexpr float kTwiceRootOfTwoOverPi = 1.59576912F;
    for_vectors(count, [&](size_t i, size_t lanes) {
      const Floats x = load(gates + i, lanes);
      const Floats y = kGelu ? kTwiceRootOfTwoOverPi * (x + 0.044715F * x * x * x) : x;
      store(x / (1.F + exp(-y)) * load(values + i, lanes), output + i, lanes);
    });
  }

  static void softmax(float scale, size_t count, float* values) {
    constexpr float kLowest = -__builtin_inff();
    Floats maxima = all(kLowest);
    for_vectors(count, [&](size_t i, size_t lanes) {
      maxima = larger(maxima, load(values + i, lanes, kLowest));
    });
    const float largest = Isa::largest_lane(maxima);
    Floats sums{};
    for_vectors(count, [&](size_t i, size_t lanes) {
      const Floats powers = exp((load(values + i, lanes, kLowest) - largest) * scale);
      sums += powers;
      store(powers, values + i, lanes);
    });
    const float inverse = 1 / Isa::sum_of_lanes(sums);
    for_vectors(count, [&](size_t i, size_t lanes) {
      store(load(values + i, lanes) * inverse, values + i, lanes);
    });
  }

  static void store_in_cache(const float* values, size_t count, size_t stride, uint8_t* cached) {
    for_vectors(count, [&](size_t i, size_t lanes) {
      uint16_t halves[kLanes];
      Isa::store_halves(load(values + i, lanes), halves);
      if (stride == 1) {
        std::memcpy(cached + i * 2, halves, lanes * 2);
        return;
      }
      for (size_t lane = 0; lane < lanes; ++lane) {
        std::memcpy(cached + (i + lane) * stride * 2, halves + lane, 2);
      }
    });
  }

  template <size_t kRows, size_t kVectors>
  static void multiply_cache_tile(const CacheProduct& product, size_t row, size_t column) {
    const float* factors = product.factors + row * product.factor_stride;
    float* output = product.output + row * product.output_stride + column;
    Floats sums[kRows][kVectors];
#pragma GCC unroll 16
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] =
          load(output + i / kVectors * product.output_stride + i % kVectors * kLanes);
    }
    const uint8_t* cached = product.cached + column * 2;
    for (size_t i = 0; i < product.depth; ++i, cached += product.columns * 2) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        const Floats vector = Isa::load_halves(cached + v * kLanes * 2);
#pragma GCC unroll 4
        for (size_t r = 0; r < kRows; ++r) {
          sums[r][v] = Isa::fma(all(factors[r * product.factor_stride + i]), vector, sums[r][v]);
        }
      }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      store(sums[i / kVectors][i % kVectors],
            output + i / kVectors * product.output_stride + i % kVectors * kLanes);
    }
  }

  template <size_t kRows>
  static void multiply_cache_rows(const CacheProduct& product, size_t row) {
    constexpr size_t kWide = Isa::kCacheVectors * kLanes;
    size_t column = 0;
    for (; column + kWide <= product.columns; column += kWide) {
      multiply_cache_tile<kRows, Isa::kCacheVectors>(product, row, column);
    }
    for (; column < product.columns; column += kCacheColumnMultiple) {
      multiply_cache_tile<kRows, kCacheColumnMultiple / kLanes>(product, row, column);
    }
  }

  static void multiply_cache(const CacheProduct& product) {
    constexpr void (*kByRows[])(const CacheProduct&, size_t) = {
        multiply_cache_rows<1>, multiply_cache_rows<2>, multiply_cache_rows<3>,
        multiply_cache_rows<4>};
    for (size_t row = 0; row < product.rows; row += 4) {
      kByRows[product.rows - row < 4 ? product.rows - row - 1 : 3](product, row);
    }
  }

  static constexpr LanguageKernels table(std::string_view name,
                                         void (*multiply_panels)(const PanelProduct&)) {
    return {
        .name = name,
        .quantize = quantize,
        .multiply_panels = multiply_panels,
        .rms_norm = rms_norm,
        .add = add,
        .rotate = rotate,
        .silu_gate = gate<false>,
        .gelu_gate = gate<true>,
        .softmax = softmax,
        .cache_element_bytes = sizeof(uint16_t),
        .store_in_cache = store_in_cache,
        .multiply_cache = multiply_cache,
    };
  }
};

}  // namespace npuforge::kernels
