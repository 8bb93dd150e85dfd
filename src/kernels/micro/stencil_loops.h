// The depthwise loops of product_kernels.h, written once. `Isa` is that of vectors.h.
//
// Each input under a tile of neighbouring outputs is loaded once for all taps that meet it.
#pragma once

#include "kernels/micro/product_kernels.h"
#include "kernels/micro/vectors.h"

namespace npuforge::kernels {

template <typename Isa>
class StencilLoopsOf {
  using V = VectorsOf<Isa>;
  using Floats = typename Isa::Floats;
  using Whole = typename V::Whole;
  /// It divides the widths that a side of 224 leads to.
  static constexpr size_t kOutputs = 7;

  /// With `kAtEdge`, some of the tile's inputs or outputs may lie outside the image.
  template <size_t kTaps, size_t kStride, bool kAtEdge>
  [[gnu::noinline]] static void run_tile(const DepthwiseRow& shared, size_t first) {
    const DepthwiseRow row = shared;  // byte stores may alias anything that is not local
    const size_t pixel = row.pixel_bytes;
    const size_t left = first * kStride - row.pad_before;  // wraps in the padding
    const size_t last = pixel - V::kVectorBytes;
    // The last vector may overlap the one before.
    for (size_t done = 0; done < pixel; done += V::kVectorBytes) {
      const Whole at{done < last ? done : last};
      Floats sums[kOutputs];
#pragma GCC unroll 8
      for (Floats& sum : sums) sum = at.floats(row.biases);
      const uint8_t* weights = row.weights;
      for (size_t y = 0; y < row.tap_rows; ++y) {
        Floats factors[kTaps];
#pragma GCC unroll 8
        for (size_t tap = 0; tap < kTaps; ++tap, weights += pixel)
          factors[tap] = at.floats(weights);
        size_t offset = y * row.input.stride + left * pixel;
#pragma GCC unroll 24
        for (size_t x = 0; x < (kOutputs - 1) * kStride + kTaps; ++x, offset += pixel) {
          if (kAtEdge && left + x >= row.input_pixels) continue;
          const Floats values = at.floats(row.input.data + offset);
#pragma GCC unroll 8
          for (size_t i = 0; i < kOutputs; ++i) {
            if (const size_t tap = x - i * kStride; tap < kTaps)
              Isa::add_products(sums[i], values, factors[tap]);
          }
        }
      }
#pragma GCC unroll 8
      for (size_t i = 0; i < kOutputs; ++i) {
        if (kAtEdge && first + i >= row.output_pixels) break;
        at.store(row.output + (first + i) * pixel,
                 Isa::clamp(sums[i], V::all(row.min), V::all(row.max)));
      }
    }
  }

  template <size_t kTaps, size_t kStride>
  static void run_row(const DepthwiseRow& row) {
    for (size_t first = 0; first < row.output_pixels; first += kOutputs) {
      const size_t end = first + kOutputs;
      if (first * kStride >= row.pad_before && end <= row.output_pixels &&
          (end - 1) * kStride + kTaps <= row.pad_before + row.input_pixels) {
        run_tile<kTaps, kStride, false>(row, first);
      } else {
        run_tile<kTaps, kStride, true>(row, first);
      }
    }
  }

 public:
  static DepthwiseLoop loop_for(size_t taps, size_t stride) {
    if (stride == 1 && taps == 7) return run_row<7, 1>;
    if (stride > 2 || (taps != 3 && taps != 5)) return nullptr;
    if (taps == 3) return stride == 1 ? run_row<3, 1> : run_row<3, 2>;
    return stride == 1 ? run_row<5, 1> : run_row<5, 2>;
  }
};

}  // namespace npuforge::kernels
