// The product of panels, written once for vectors of any width.
//
// A lane is a row, so nothing is ever summed across lanes. A slice is the two vectors of rows that
// share their bytes in the 4-bit formats: lanes from the first half of the panel, and the same
// lanes from the second. Beside what vector_loops.h asks for, `Isa` has:
//
//   kTokens     how many tokens' sums fit in the registers beside one slice
//   Dot<format> the dot product of one group: start, unpacked weights in, step, finish
//
// It may also have `begin_step`, and its own `high_nibbles` and `inputs_of`.
#pragma once

#include "kernels/language/vector_loops.h"

namespace npuforge::kernels {

template <typename Isa>
struct PanelLoops {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Vectors = VectorLoops<Isa>;
  static constexpr size_t kLanes = Isa::kLanes;
  static constexpr size_t kHalf = kPanelRows / 2;
  static constexpr size_t kPanelSlices = kHalf / kLanes;
  static constexpr size_t kCacheLine = 64;
  /// One token does too little arithmetic to hide the memory's latency, and the processor's own
  /// prefetcher stops at each 4 KiB.
  static constexpr size_t kPrefetchBytes = 4096;

  static Ints load(const uint8_t* from) {
    Ints lanes;
    std::memcpy(&lanes, from, sizeof lanes);
    return lanes;
  }

  static Ints high_nibbles(Ints codes) {
    if constexpr (requires { Isa::high_nibbles(codes); }) return Isa::high_nibbles(codes);
    return codes >> 4 & 0x0F0F0F0F;
  }

  /// The inputs of one step, as Dot takes them: by default, the same four in every lane.
  static auto inputs_of(const ActivationGroup& inputs, size_t step) {
    if constexpr (requires { Isa::inputs_of(inputs, step); }) {
      return Isa::inputs_of(inputs, step);
    } else {
      int32_t codes;
      std::memcpy(&codes, inputs.codes + step * kStepInputs, sizeof codes);
      return Ints{} + codes;
    }
  }

  /// The codes of one step, for the first or second half of a slice.
  template <PanelFormat kFormat>
  static Ints codes_of(const uint8_t* slice, size_t half) {
    if (kFormat == PanelFormat::kCentred8) return load(slice + half * kHalf * kStepInputs);
    return half == 0 ? load(slice) & 0x0F0F0F0F : high_nibbles(load(slice));
  }

  static Floats scales_of(const uint8_t* slice, size_t half) {
    return reinterpret_cast<Floats>(half == 0 ? load(slice) << 16 : load(slice) & ~0xFFFF);
  }

  /// `weights` and `output` point at the first of `kSlices` slices. As it goes it prefetches a
  /// panel's worth of bytes from `upcoming`, unless that is null.
  template <PanelFormat kFormat, size_t kSlices, size_t kTokens>
  static void multiply_tile(const PanelProduct& product, const uint8_t* weights,
                            const ActivationGroup* activations, float* output,
                            const uint8_t* upcoming) {
    using Dot = typename Isa::template Dot<kFormat>;
    constexpr size_t kVectors = 2 * kSlices;
    constexpr size_t kGroupBytes = group_bytes(kFormat);
    constexpr size_t kStepBytes = step_bytes(kFormat);
    const size_t groups = product.groups;
    Floats sums[kTokens][kVectors] = {};
    for (size_t group = 0; group < groups; ++group, weights += kGroupBytes, ++activations) {
      if (upcoming != nullptr) {
#pragma GCC unroll 32
        for (size_t line = 0; line < kGroupBytes; line += kCacheLine) {
          __builtin_prefetch(upcoming + group * kGroupBytes + line, 0, 2);
        }
      }
      decltype(Dot::start(*activations)) dots[kTokens][kVectors];
#pragma GCC unroll 16
      for (size_t i = 0; i < kTokens * kVectors; ++i) {
        dots[i / kVectors][i % kVectors] = Dot::start(activations[i / kVectors * groups]);
      }
#pragma GCC unroll 8
      for (size_t step = 0; step < kGroupSteps; ++step) {
        if constexpr (requires { Isa::begin_step(); }) Isa::begin_step();
        Ints codes[kVectors];
#pragma GCC unroll 8
        for (size_t v = 0; v < kVectors; ++v) {
          codes[v] = codes_of<kFormat>(weights + step * kStepBytes + v / 2 * sizeof(Ints), v % 2);
        }
#pragma GCC unroll 8
        for (size_t token = 0; token < kTokens; ++token) {
          const auto inputs = inputs_of(activations[token * groups], step);
#pragma GCC unroll 8
          for (size_t v = 0; v < kVectors; ++v) {
            dots[token][v] = Dot::step(dots[token][v], codes[v], inputs);
          }
        }
      }
#pragma GCC unroll 8
      for (size_t v = 0; v < kVectors; ++v) {
        const uint8_t* scales = weights + kGroupSteps * kStepBytes + v / 2 * sizeof(Ints);
#pragma GCC unroll 8
        for (size_t token = 0; token < kTokens; ++token) {
          const ActivationGroup& inputs = activations[token * groups];
          const Floats dot = __builtin_convertvector(Dot::finish(dots[token][v], inputs), Floats);
          Floats& sum = sums[token][v];
          sum = Isa::fma(dot, scales_of(scales, v % 2) * inputs.scale, sum);
          if constexpr (kFormat == PanelFormat::kAffine4) {
            sum = Isa::fma(scales_of(scales + kScaleBytes, v % 2), Vectors::all(inputs.sum), sum);
          }
        }
      }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kTokens * kVectors; ++i) {
      const size_t v = i % kVectors;
      Vectors::store(sums[i / kVectors][v], output + i / kVectors * product.output_stride +
                                                v % 2 * kHalf + v / 2 * kLanes);
    }
  }

  /// One panel by the tokens from `token` on: in tiles of `kTokens`, then in smaller ones.
  template <PanelFormat kFormat, size_t kTokens>
  static void multiply_panel(const PanelProduct& product, const uint8_t* panel, size_t token,
                             float* output, const uint8_t* upcoming) {
    constexpr size_t kSlices = kTokens == 1 ? kPanelSlices : 1;
    for (; token + kTokens <= product.tokens; token += kTokens) {
      for (size_t slice = 0; slice < kPanelSlices; slice += kSlices) {
        multiply_tile<kFormat, kSlices, kTokens>(
            product, panel + slice * sizeof(Ints), product.activations + token * product.groups,
            output + token * product.output_stride + slice * kLanes, upcoming);
        upcoming = nullptr;
      }
    }
    if constexpr (kTokens > 1) {
      multiply_panel<kFormat, kTokens == 2 ? 1 : 2>(product, panel, token, output, upcoming);
    }
  }

  template <PanelFormat kFormat>
  static void multiply_format(const PanelProduct& product) {
    constexpr size_t kGroupBytes = group_bytes(kFormat);
    const size_t panel_bytes = product.groups * kGroupBytes;
    for (size_t index = 0; index < product.panels; ++index) {
      const uint8_t* panel = product.weights + index * panel_bytes;
      multiply_panel<kFormat, Isa::kTokens>(product, panel, 0, product.output + index * kPanelRows,
                                            panel + kPrefetchBytes);
    }
  }

  static void multiply(const PanelProduct& product) {
    switch (product.format) {
      case PanelFormat::kCentred4:
        return multiply_format<PanelFormat::kCentred4>(product);
      case PanelFormat::kAffine4:
        return multiply_format<PanelFormat::kAffine4>(product);
      case PanelFormat::kCentred8:
        return multiply_format<PanelFormat::kCentred8>(product);
    }
  }
};

}  // namespace npuforge::kernels
