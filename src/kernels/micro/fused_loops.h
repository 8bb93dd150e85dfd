// The loops of fused_kernels.h, written once over the compiler's vector types.
//
// `Isa` must have internal linkage, which every instantiation then shares: see pieces.h. It gives
//   Ints, Pairs, Floats     vectors of lanes; a lane of Pairs is two words, or a signed sum
//   Longs, load_longs       a vector of int64, and one from as many int32
//   load_words              a lane for each of the next words
//   kPanelVectors           at most 4
//   kValuesPerLane, kSignedBytes
//   add_products            sum += values * weights, for each kind of lane
//   clamp                   of floats
//   RoundingDown            a guard, under which `scale` does what FloatScales describes
//   Encoder                 four vectors of scaled sums to one of bytes, by a ByteClamp
//   store_part              some bytes of a vector
//   copy_bytes, interleave_bytes   the part of a StagedRow that comes from the input
#pragma once

#include "kernels/micro/fused_kernels.h"

namespace npuforge::kernels {

template <typename Isa>
class FusedLoopsOf {
  using Ints = typename Isa::Ints;
  using Pairs = typename Isa::Pairs;
  using Floats = typename Isa::Floats;
  static constexpr size_t kVectorBytes = sizeof(Ints);
  static constexpr size_t kVectorLanes = kVectorBytes / kLaneBytes;
  static constexpr size_t kPanelChannels = Isa::kPanelVectors * kVectorLanes;

  template <typename T>
  [[gnu::always_inline]] static T load(const void* from) {
    T value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
  }

  /// output = start + sums, in int64, for rows of `channels`. `start` may be the output.
  [[gnu::noinline]] static void add_to_longs(ByteRows sums, ByteRows start, Extent extent,
                                             uint8_t* output, size_t stride) {
    using Longs = typename Isa::Longs;
    const size_t bytes = extent.columns * sizeof(int64_t);
    for (size_t row = 0; row < extent.rows; ++row, output += stride) {
      const uint8_t* const lanes = sums.data + row * sums.stride;
      const uint8_t* const before = start.data + row * start.stride;
      size_t done = 0;
      for (; done + kVectorBytes <= bytes; done += kVectorBytes) {
        const Longs total = load<Longs>(before + done) + Isa::load_longs(lanes + done / 2);
        __builtin_memcpy(output + done, &total, sizeof total);
      }
      for (; done < bytes; done += sizeof(int64_t)) {
        const int64_t total = load<int64_t>(before + done) + load<int32_t>(lanes + done / 2);
        __builtin_memcpy(output + done, &total, sizeof total);
      }
    }
  }

  /// `Vector` is Ints, Pairs or Floats.
  template <typename Vector, size_t kRows, size_t kVectors>
  class Tile {
    static constexpr bool kIsFloat = __is_same(Vector, Floats);
    static constexpr size_t kCount = kRows * kVectors;

   public:
    /// `panel` is the part of a block that one panel covers.
    template <bool kDepthwise>
    [[gnu::always_inline]] static void run(const FusedLayer& layer, const FusedBlock& panel,
                                           size_t pixel) requires(!__is_same(Vector, Pairs)) {
      Tile tile;
      tile.start(layer, panel, pixel);
      tile.template add_steps<kDepthwise>(layer, panel, pixel, 0, layer.steps);
      uint8_t* const output = panel.output + pixel * panel.output_stride;
      if constexpr (kIsFloat) {
        const Floats min = layer.min - Floats{};
        const Floats max = layer.max - Floats{};
#pragma GCC unroll 24
        for (size_t i = 0; i < kCount; ++i) tile.sums_[i] = Isa::clamp(tile.sums_[i], min, max);
      } else if (layer.scales.high) {
        tile.scale(layer.scales, panel.first_channel);
        return tile.store_bytes(layer.clamp, output, panel.output_stride, panel.channels);
      }
      tile.store_lanes(output, panel.output_stride, panel.channels);
    }

    /// The lanes are emptied into the output before they can overflow.
    template <bool kDepthwise>
    [[gnu::always_inline]] static void run(const FusedLayer& layer, const FusedBlock& panel,
                                           size_t pixel) requires(__is_same(Vector, Pairs)) {
      uint8_t* const output = panel.output + pixel * panel.output_stride;
      ByteRows start{layer.biases + panel.first_channel * sizeof(int64_t), 0};
      for (size_t first = 0; first < layer.steps; first += layer.safe_steps) {
        const size_t left = layer.steps - first;
        Tile tile;
#pragma GCC unroll 24
        for (size_t i = 0; i < kCount; ++i) tile.sums_[i] = Vector{};
        tile.template add_steps<kDepthwise>(layer, panel, pixel, first,
                                            left < layer.safe_steps ? left : layer.safe_steps);
        Vector sums[kCount];  // a copy, so that the tile's own stay in registers
#pragma GCC unroll 24
        for (size_t i = 0; i < kCount; ++i) sums[i] = tile.sums_[i];
        add_to_longs({reinterpret_cast<const uint8_t*>(sums), kVectors * kVectorBytes}, start,
                     {kRows, panel.channels}, output, panel.output_stride);
        start = {output, panel.output_stride};
      }
    }

   private:
    [[gnu::always_inline]] void start(const FusedLayer& layer, const FusedBlock& panel,
                                      size_t pixel) {
      const uint8_t* biases = layer.biases + panel.first_channel * kLaneBytes;
#pragma GCC unroll 24
      for (size_t i = 0; i < kCount; ++i)
        sums_[i] = load<Vector>(biases + i % kVectors * kVectorBytes);
      if (kIsFloat || !panel.excess) return;
#pragma GCC unroll 24
      for (size_t i = 0; i < kCount; ++i)
        sums_[i] -= load<Vector>(panel.excess + (pixel + i / kVectors) * kVectorBytes);
    }

    template <bool kDepthwise>
    [[gnu::always_inline]] void add_steps(const FusedLayer& layer, const FusedBlock& panel,
                                          size_t pixel, size_t first, size_t count) {
      using Lane = decltype(+Vector{}[0]);
      const uint8_t* staged = panel.staged + (kDepthwise ? panel.first_channel * kLaneBytes : 0);
      const uint8_t* rows[kRows];
#pragma GCC unroll 8
      for (size_t r = 0; r < kRows; ++r) rows[r] = staged + layer.pixel_offsets[pixel + r];
      const uint8_t* weights = layer.weights + panel.first_channel * layer.steps * kLaneBytes;
      weights += first * kVectors * kVectorBytes;
      const uint32_t* step = layer.step_offsets + first;
      const uint32_t* const end = step + count;
      do {
        const size_t offset = *step;
        Vector factors[kVectors];
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; ++v) factors[v] = load<Vector>(weights + v * kVectorBytes);
#pragma GCC unroll 24
        for (size_t i = 0; i < kCount; ++i) {
          const uint8_t* from = rows[i / kVectors] + offset;
          const Vector values = kDepthwise ? load<Vector>(from + i % kVectors * kVectorBytes)
                                           : load<Lane>(from) - Vector{};
          Isa::add_products(sums_[i], values, factors[i % kVectors]);
        }
        weights += kVectors * kVectorBytes;
      } while (++step != end);
    }

    [[gnu::always_inline]] void scale(const FloatScales& scales, size_t first_channel) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        const size_t channel = first_channel + v * kVectorLanes;
        const auto high = load<Floats>(scales.high + channel);
        const auto low = load<Floats>(scales.low + channel);
        const auto offset = load<Floats>(scales.offsets + channel);
        if (scales.negative_offsets) {
          const auto negative = load<Floats>(scales.negative_offsets + channel);
#pragma GCC unroll 8
          for (size_t i = v; i < kCount; i += kVectors)
            sums_[i] = Isa::scale(sums_[i], high, low, offset, negative);
        } else {
#pragma GCC unroll 8
          for (size_t i = v; i < kCount; i += kVectors)
            sums_[i] = Isa::scale(sums_[i], high, low, offset);
        }
      }
    }

    /// The bytes of up to four narrow rows share a vector.
    [[gnu::always_inline]] void store_bytes(ByteClamp clamp, uint8_t* output, size_t stride,
                                            size_t channels) const {
      constexpr size_t kRowsAtOnce = kRows == 1 ? 1 : 4 / kVectors;
      constexpr size_t kRowBytes = kVectors * kVectorLanes;
      const typename Isa::Encoder encode(clamp);
      const bool whole = kRowsAtOnce * kVectors == 4 && channels == kRowBytes &&
                         (kRowsAtOnce == 1 || stride == kRowBytes);
#pragma GCC unroll 8
      for (size_t row = 0; row < kRows; row += kRowsAtOnce, output += kRowsAtOnce * stride) {
        const auto sum = [&](size_t i) __attribute__((always_inline)) {
          return sums_[row * kVectors + i % (kRowsAtOnce * kVectors)];
        };
        const Ints bytes = encode(sum(0), sum(1), sum(2), sum(3));
        if (whole) {
          __builtin_memcpy(output, &bytes, sizeof bytes);
          continue;
        }
#pragma GCC unroll 4
        for (size_t r = 0; r < kRowsAtOnce; ++r)
          Isa::store_part(output + r * stride, bytes, r * kRowBytes, channels);
      }
    }

    [[gnu::always_inline]] void store_lanes(uint8_t* output, size_t stride, size_t channels) const {
      const size_t last_bytes = channels * kLaneBytes - (kVectors - 1) * kVectorBytes;
#pragma GCC unroll 24
      for (size_t i = 0; i < kCount; ++i) {
        uint8_t* to = output + i / kVectors * stride + i % kVectors * kVectorBytes;
        const Vector sum = sums_[i];
        if (i % kVectors + 1 < kVectors || last_bytes == kVectorBytes) {
          __builtin_memcpy(to, &sum, sizeof sum);
        } else {
          Isa::store_part(to, reinterpret_cast<Ints>(sum), 0, last_bytes);
        }
      }
    }

    Vector sums_[kCount];
  };

  template <typename Vector, bool kDepthwise, size_t kVectors>
  [[gnu::noinline]] static void run_panel(const FusedLayer& layer, const FusedBlock& panel) {
    constexpr size_t kRows = kVectors == Isa::kPanelVectors ? 6 : 8;
    /// What a step of a single row costs, in products: it waits for the step before.
    constexpr size_t kSingleRowCost = kVectors < 3 ? 4 : kVectors + 1;
    const size_t pixels = panel.pixels;
    size_t pixel = 0;
    // The last tile may overlap the one before.
    for (; pixels >= kRows && (pixels - pixel) * kSingleRowCost >= kRows * kVectors;
         pixel += kRows) {
      if (pixel + kRows > pixels) pixel = pixels - kRows;
      Tile<Vector, kRows, kVectors>::template run<kDepthwise>(layer, panel, pixel);
    }
    for (; pixel < pixels; ++pixel)
      Tile<Vector, 1, kVectors>::template run<kDepthwise>(layer, panel, pixel);
  }

  template <typename Vector, bool kDepthwise, size_t kVectors = Isa::kPanelVectors>
  static void run_narrowest(const FusedLayer& layer, const FusedBlock& panel) {
    if constexpr (kVectors > 1) {
      if (panel.channels <= (kVectors - 1) * kVectorLanes)
        return run_narrowest<Vector, kDepthwise, kVectors - 1>(layer, panel);
    }
    run_panel<Vector, kDepthwise, kVectors>(layer, panel);
  }

  template <typename Vector, bool kDepthwise>
  static void run_panels(const FusedLayer& layer, const FusedBlock& block) {
    constexpr size_t kSumBytes = __is_same(Vector, Pairs) ? sizeof(int64_t) : kLaneBytes;
    const size_t element_bytes = layer.scales.high ? 1 : kSumBytes;
    FusedBlock panel = block;
    for (size_t left = block.channels; left != 0; left -= panel.channels) {
      panel.channels = left < kPanelChannels ? left : kPanelChannels;
      run_narrowest<Vector, kDepthwise>(layer, panel);
      panel.first_channel += kPanelChannels;
      panel.output += panel.channels * element_bytes;
    }
  }

  template <bool kDepthwise>
  static void run_bytes(const FusedLayer& layer, const FusedBlock& block) {
    [[maybe_unused]] const typename Isa::RoundingDown rounding;
    run_panels<Ints, kDepthwise>(layer, block);
  }

  static void pad(uint8_t* to, size_t bytes, uint32_t lane) {
    const Ints padding = lane - Ints{};
    for (size_t done = 0; done < bytes; done += kVectorBytes)
      __builtin_memcpy(to + done, &padding, sizeof padding);
  }

  /// In order, since each part may write past its end.
  template <size_t kValueBytes, auto kConvert>
  static void stage(const StagedRow& row) {
    pad(row.staged, row.before * kValueBytes, row.padding);
    uint8_t* const inside = row.staged + row.before * kValueBytes;
    if (row.count != 0) kConvert(row, inside);
    pad(inside + row.count * kValueBytes, row.after * kValueBytes, row.padding);
  }

  template <typename Value>
  static void copy(const StagedRow& row, uint8_t* to) {
    __builtin_memcpy(to, row.sources[0], row.count * sizeof(Value));
  }

  static void interleave_words(const StagedRow& row, uint8_t* to) {
    const uint8_t* const upper = row.sources[0];
    const uint8_t* const lower = row.sources[1];
    const size_t bytes = row.count * sizeof(int16_t);
    size_t done = 0;
    for (; done + kVectorBytes / 2 <= bytes; done += kVectorBytes / 2) {
      const Ints lanes = (reinterpret_cast<Ints>(Isa::load_words(upper + done)) & 0xFFFF) |
                         reinterpret_cast<Ints>(Isa::load_words(lower + done)) << 16;
      __builtin_memcpy(to + 2 * done, &lanes, sizeof lanes);
    }
    for (; done < bytes; done += sizeof(int16_t)) {
      const int16_t lane[] = {load<int16_t>(upper + done), load<int16_t>(lower + done)};
      __builtin_memcpy(to + 2 * done, lane, sizeof lane);
    }
  }

 public:
  static constexpr FusedKernels kTable{
      .lanes = kVectorLanes,
      .panel_channels = kPanelChannels,
      .bytes = {Isa::kValuesPerLane, Isa::kSignedBytes,
                stage<kLaneBytes / Isa::kValuesPerLane, Isa::copy_bytes>,
                stage<kLaneBytes, Isa::interleave_bytes>, run_bytes<false>, run_bytes<true>},
      .words = {2, false, stage<sizeof(int16_t), copy<int16_t>>,
                stage<kLaneBytes, interleave_words>, run_panels<Pairs, false>,
                run_panels<Pairs, true>},
      .floats = {1, false, stage<kLaneBytes, copy<float>>, nullptr, nullptr,
                 run_panels<Floats, true>}};
};

}  // namespace npuforge::kernels
